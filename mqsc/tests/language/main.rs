//! The MQSC language through the crate's public surface.

mod checking;
mod manual;
mod parsing;
mod properties;
mod replies;
mod scripts;

use mqsc::{Action, Command, Query, Strictness};

fn command(text: &str) -> Command {
    mqsc::parse(text, Strictness::Default).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn query(text: &str) -> Query {
    match command(text).action {
        Action::Display(query) => query,
        other => panic!("{text} is {other:?}"),
    }
}
