//! `qsg mqsc --check`: checks a script without running it.

use std::process::ExitCode;

use anyhow::Result;
use mqsc::{Checker, Statement, Strictness};

use super::{EXIT_SOME_FAILED, summary};
use crate::output::print;

/// Prints each error as `source:line:column`, as a compiler does, and then a summary.
pub fn run(source: &str, statements: impl Iterator<Item = Result<Statement>>, strict: bool) -> Result<ExitCode> {
    let (mut checker, mut read, mut failed_at) = (Checker::new(Strictness::of(strict)), 0, Vec::new());
    for statement in statements {
        let statement = statement?;
        read += 1;
        match checker.check(&statement) {
            Ok(None) => {}
            Ok(Some(warning)) => print(format_args!("{source}:{}:1: warning: {warning}\n", statement.line()))?,
            Err(error) => {
                print(format_args!("{source}:{}:{}: error: {error}\n", error.position.line, error.position.column))?;
                failed_at.push(statement.line());
            }
        }
        if let Some(line) = statement.overlong_line().filter(|_| strict) {
            print(format_args!("{source}:{line}:73: warning: CSQUTIL and CSQINP2 read only columns 1 to 72\n"))?;
        }
    }
    print(summary(read, &failed_at, "all valid"))?;
    Ok(if failed_at.is_empty() { ExitCode::SUCCESS } else { EXIT_SOME_FAILED.into() })
}
