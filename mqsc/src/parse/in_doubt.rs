//! The grammar of RESOLVE INDOUBT.

use super::error::SyntaxError;
use super::keywords::Given;
use super::lexer::Param;
use super::parameter::{Parameter, one_of, valued};
use crate::ValueType::{self, Choice, List, Name, Text};
use crate::{Pattern, Resolution, Value, Verdict};

/// The type of a connection name, which is a member's name followed by CHIN.
pub(super) const CONNECTION_NAME: ValueType = Name(52);

pub(super) fn parameters() -> Vec<Parameter> {
    vec![one_of!("ACTION": COMMIT BACKOUT FORGET), valued("NID", List(&Text(80))), valued("QMNAME", Name(48))]
}

pub(super) fn resolution(connection: String, object: &Param, given: &Given) -> Result<Resolution, SyntaxError> {
    let verdict = match given.text("ACTION") {
        Some("COMMIT") => Verdict::Commit,
        Some("BACKOUT") => Verdict::BackOut,
        Some(_) => Verdict::Forget,
        None => return Err(object.keyword.missing("ACTION", "add ACTION(COMMIT) or ACTION(BACKOUT)")),
    };
    let Some(Value::List(ids)) = given.parameters.get("NID").filter(|ids| **ids != Value::List(Vec::new())) else {
        return Err(object.keyword.missing("NID", "add the NID that DISPLAY CONN shows, or NID(*) for every one"));
    };
    let member = given.non_blank("QMNAME").map(str::to_owned);
    Ok(Resolution { connection: Pattern(connection), member, ids: ids.clone(), verdict })
}
