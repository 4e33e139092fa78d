//! Reads which authority records a command is for, and what it does to them.

use super::{Reader, is_generic_name};
use crate::access::{
    AccessAction, Authority, CLASS_PROFILE, Entity, QMGR_PROFILE, RecordQuery, Resource, TEMPORARY_PROFILE,
};
use crate::parse::error::SyntaxError;

impl Reader<'_> {
    pub(super) fn set_authority(&self) -> Result<AccessAction, SyntaxError> {
        let (records, resource) = self.whole_records("PROFILE")?;
        if !self.has("AUTHADD") && !self.has("AUTHRMV") {
            return Err(self.missing("AUTHADD", "add AUTHADD, AUTHRMV or both"));
        }
        let authority = |keyword| self.list(keyword).iter().map(|word| Authority::named(word, resource)).collect();
        let removes_all = self.list("AUTHRMV").iter().any(|word| word == "ALL");
        let remove = if removes_all { Authority::all() } else { authority("AUTHRMV") };
        Ok(AccessAction::SetAuthority { records, add: authority("AUTHADD"), remove })
    }

    /// `keyword` is the one that gives the profile.
    pub(super) fn records(&self, keyword: &str) -> Result<RecordQuery, SyntaxError> {
        let resource = self.text("OBJTYPE").and_then(Resource::from_keyword);
        let special =
            |text: &str| [CLASS_PROFILE, TEMPORARY_PROFILE].into_iter().find(|it| it.eq_ignore_ascii_case(text));
        let profile = match self.text(keyword) {
            _ if resource == Some(Resource::QMgr) => Some(QMGR_PROFILE),
            Some(text) if special(text).is_some() => special(text),
            Some(text) if !is_generic_name(text, "*?") => {
                return Err(self.bad(keyword, text, "expected letters, digits and the characters . / _ % * ?"));
            }
            Some(text) if text.split('.').any(|qualifier| qualifier.contains("**") && qualifier != "**") => {
                return Err(self.bad(keyword, text, "** must be a whole qualifier, as in APP.**"));
            }
            given => given,
        };
        let principals = self.list("PRINCIPAL").into_iter().map(Entity::Principal);
        let entities = principals.chain(self.list("GROUP").into_iter().map(Entity::Group)).collect();
        Ok(RecordQuery { resource, profile: profile.map(str::to_owned), entities })
    }

    /// Like `records`, but requires the object type, the profile and at least one principal or group.
    pub(super) fn whole_records(&self, keyword: &str) -> Result<(RecordQuery, Resource), SyntaxError> {
        let records = self.records(keyword)?;
        match records.resource {
            None => Err(self.missing("OBJTYPE", "add the objects' type, such as OBJTYPE(QUEUE)")),
            Some(_) if records.profile.is_none() => Err(self.missing(keyword, "add the objects' name")),
            Some(_) if records.entities.is_empty() => {
                Err(self.missing("PRINCIPAL", "add PRINCIPAL('user') or GROUP('group')"))
            }
            Some(resource) => Ok((records, resource)),
        }
    }
}
