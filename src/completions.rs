//! `qsg completions`: prints a shell completion script.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::Cli;
use crate::output::print;

/// Print a script by which a shell completes commands and options
///
/// To try it in bash: source <(qsg completions bash)
#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(Args { shell }: Args) -> Result<()> {
    // Generate into a buffer, because `clap_complete` panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "qsg", &mut script);
    print(String::from_utf8_lossy(&script))
}
