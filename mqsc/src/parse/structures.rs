//! The grammar of the commands that operate structures and their data sets.

use super::error::{ErrorKind, SyntaxError, Word};
use super::keywords::Given;
use super::lexer::Param;
use super::parameter::{CMDSCOPE, Parameter, bare, one_of, valued};
use crate::ValueType::{self, Choice, Name, StructureName};
use crate::{Action, Attr, DataSetChange, Filter, Operator, Pattern, Query, Selection, StructureAction, Subject};

/// The most structures that one RECOVER names, as on z/OS.
const MAX_NAMES: usize = 63;
/// What DSBUFS(DEFAULT) stands for.
const DEFAULT_BUFFERS: i32 = 0;

/// A command that operates a structure or its data sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StructureForm {
    Backup,
    Recover,
    Reset,
    AlterDataSet,
    ResetDataSet,
    StartConnection,
    StopConnection,
    Display(&'static Subject),
}

impl StructureForm {
    pub fn of(verb: &str, object: &str) -> Option<Self> {
        Some(match (verb, object) {
            ("BACKUP", "CFSTRUCT") => Self::Backup,
            ("RECOVER", "CFSTRUCT") => Self::Recover,
            ("RESET", "CFSTRUCT") => Self::Reset,
            ("ALTER", "SMDS") => Self::AlterDataSet,
            ("RESET", "SMDS") => Self::ResetDataSet,
            ("START", "SMDSCONN") => Self::StartConnection,
            ("STOP", "SMDSCONN") => Self::StopConnection,
            ("DISPLAY", "SMDS") => Self::Display(&Subject::DataSet),
            ("DISPLAY", "SMDSCONN") => Self::Display(&Subject::DataSetConnection),
            _ => return None,
        })
    }

    pub fn parameters(self) -> Vec<Parameter> {
        let structure = valued("CFSTRUCT", StructureName);
        match self {
            Self::Backup => vec![valued("EXCLINT", ValueType::Int { min: 30, max: 600, words: &[] }), CMDSCOPE],
            Self::Recover => vec![one_of!("TYPE": NORMAL PURGE), CMDSCOPE],
            Self::Reset => vec![one_of!("ACTION": FAIL)],
            Self::AlterDataSet => vec![
                structure,
                valued("DSBUFS", ValueType::Int { min: 1, max: 9999, words: &[("DEFAULT", DEFAULT_BUFFERS)] }),
                one_of!("DSEXPAND": YES NO DEFAULT),
            ],
            Self::ResetDataSet => {
                vec![structure, one_of!("ACCESS": ENABLED DISABLED), one_of!("STATUS": FAILED RECOVERED)]
            }
            Self::StartConnection | Self::StopConnection => vec![structure, CMDSCOPE],
            Self::Display(Subject::DataSet) => vec![structure, bare("ALL")],
            Self::Display(_) => vec![structure, bare("ALL"), CMDSCOPE],
        }
    }

    pub fn action(self, object: &Param, given: Given) -> Result<Action, SyntaxError> {
        let (names, at) = (self.names(object)?, &object.keyword);
        let name = names[0].clone();
        let structure = given.non_blank("CFSTRUCT").map(str::to_owned);
        let structure =
            || structure.ok_or_else(|| at.missing("CFSTRUCT", "add CFSTRUCT(name), the data set's structure"));
        let change = match self {
            Self::Backup | Self::Recover if given.text("CMDSCOPE") == Some("*") => {
                return Err(at.renamed("CMDSCOPE(*)").error(ErrorKind::BadValue, "the command runs on one member"));
            }
            Self::Backup => {
                let exclusion = given.int("EXCLINT");
                return Ok(Action::Structure(StructureAction::Backup { name: Pattern(name), exclusion }));
            }
            Self::Recover => {
                let purge = given.text("TYPE") == Some("PURGE");
                return Ok(Action::Structure(StructureAction::Recover { names, purge }));
            }
            Self::Reset if given.text("ACTION").is_none() => return Err(at.missing("ACTION", "add ACTION(FAIL)")),
            Self::Reset => return Ok(Action::Structure(StructureAction::Fail { name })),
            Self::Display(subject) => return Ok(Action::Display(query(subject, name, structure()?, given))),
            Self::AlterDataSet => DataSetChange::Alter {
                buffers: given.int("DSBUFS").map(|count| (count != i64::from(DEFAULT_BUFFERS)).then_some(count)),
                expands: given.text("DSEXPAND").map(|word| (word != "DEFAULT").then_some(word == "YES")),
            },
            Self::ResetDataSet => match (given.text("ACCESS"), given.text("STATUS")) {
                (None, None) => return Err(at.missing("ACCESS", "add ACCESS, STATUS or both")),
                (access, status) => DataSetChange::Reset {
                    disabled: access.map(|word| word == "DISABLED"),
                    failed: status.map(|word| word == "FAILED"),
                },
            },
            Self::StartConnection => DataSetChange::Start,
            Self::StopConnection => DataSetChange::Stop,
        };
        Ok(Action::Structure(StructureAction::DataSet { owner: Pattern(name), structure: structure()?, change }))
    }

    /// The names in parentheses after the object type: at least one, and each once.
    fn names(self, object: &Param) -> Result<Vec<String>, SyntaxError> {
        let words = object.values.as_deref().unwrap_or_default();
        if words.is_empty() || words.iter().any(|word| word.text.trim().is_empty()) {
            return Err(object.keyword.missing_name());
        }
        let (most, limit) = match self {
            Self::Recover => (MAX_NAMES, format!("expected at most {MAX_NAMES} names")),
            _ => (1, "expected one name, without blanks".to_owned()),
        };
        if let Some(extra) = words.get(most) {
            return Err(extra.error(ErrorKind::BadValue, limit));
        }
        let mut names = Vec::new();
        for word in words {
            let name = self.name(word)?;
            if names.contains(&name) {
                return Err(word.error(ErrorKind::BadValue, "the list has it twice"));
            }
            names.push(name);
        }
        Ok(names)
    }

    fn name(self, word: &Word) -> Result<String, SyntaxError> {
        let name = word.text.trim_end_matches(' ');
        let (stem, value_type) = match self {
            Self::Recover | Self::Reset if name.ends_with('*') => {
                return Err(word.error(ErrorKind::BadValue, "this command takes no generic name"));
            }
            Self::Recover | Self::Reset | Self::Backup => (name.strip_suffix('*'), StructureName),
            _ => (name.strip_suffix('*'), Name(48)),
        };
        value_type.parse(stem.unwrap_or(name)).map_err(|error| word.error(ErrorKind::BadValue, error.to_string()))?;
        Ok(name.to_owned())
    }
}

fn query(subject: &'static Subject, owner: String, structure: String, given: Given) -> Query {
    let of_structure = Filter { attr: Some(Attr::Cfstruct), operator: Operator::Equal, value: structure.into() };
    Query {
        subjects: std::slice::from_ref(subject),
        name: Pattern(owner),
        disposition: Selection::All,
        only: None,
        as_defined: false,
        all: given.flag("ALL") || given.requested.is_empty(),
        attrs: given.requested.iter().flatten().copied().collect(),
        filters: [of_structure].into_iter().chain(given.filter.map(|(filter, _)| filter)).collect(),
    }
}
