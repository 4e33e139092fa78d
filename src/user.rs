//! `qsg user`: the group's users, their passwords and their groups.

use std::io::{BufRead, IsTerminal, Read};

use anyhow::{Context, Result, ensure};
use qmgr::users::{self, Edit};

use crate::locate::Locator;
use crate::output::{print, table, yes_or_no};

/// Longer than any valid password, so that an overlong one is refused by the length check and not truncated to fit.
const MAX_INPUT_BYTES: usize = 4096;

/// Add, change, remove and list users
///
/// A password comes from QSG_PASSWORD, else a prompt, else the first line of standard input. Setting the group's first
/// password ends the state in which anyone on loopback may do anything. `admin`, and any user in the group `mqm`, may
/// do anything; others get their authority from SET AUTHREC. Run this where a member could run.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add a user
    Add {
        /// The user's name; case matters
        name: String,
        /// Put it in this group; may be repeated
        #[arg(long = "group", value_name = "GROUP", value_delimiter = ',')]
        groups: Vec<String>,
        /// Give it no password: it is for MCAUSER or a CHLAUTH mapping to name
        #[arg(long)]
        no_password: bool,
    },
    /// Change a user's password
    #[command(alias = "password")]
    Passwd {
        /// The user
        name: String,
    },
    /// Put a user in groups, or take it out
    Groups {
        /// The user
        name: String,
        /// Put it in this group; may be repeated
        #[arg(long, value_name = "GROUP", value_delimiter = ',', required_unless_present = "remove")]
        add: Vec<String>,
        /// Take it out of this group; may be repeated
        #[arg(long, value_name = "GROUP", value_delimiter = ',')]
        remove: Vec<String>,
    },
    /// Remove a user, its authority records, and the USERMAP rules that let it in
    #[command(alias = "delete")]
    Remove {
        /// The user
        name: String,
    },
    /// List the users
    List,
}

pub async fn run(Args { command }: Args, locator: &Locator) -> Result<()> {
    let config = locator.for_tool()?;
    let (edit, name, done) = match command {
        Command::Add { name, groups, no_password } => {
            let password = (!no_password).then(|| new_password(&name)).transpose()?;
            (Edit::Add { password, groups }, name, "has been added")
        }
        Command::Passwd { name } => (Edit::SetPassword(new_password(&name)?), name, "has a new password"),
        Command::Groups { name, add, remove } => (Edit::Regroup { add, remove }, name, "has new groups"),
        Command::Remove { name } => (Edit::Remove, name, "has been removed"),
        Command::List => return print(listing(users::list(&config).await?)),
    };
    for note in users::edit(&config, &name, edit).await? {
        eprintln!("{note}");
    }
    print(format_args!("{name} {done}\n"))
}

fn listing(users: Vec<users::User>) -> String {
    let rows = users.into_iter().map(|user| {
        let groups = if user.groups.is_empty() { "-".to_owned() } else { user.groups.join(",") };
        [user.name, yes_or_no(user.has_password), yes_or_no(user.is_administrator), groups]
    });
    table(["USER", "PASSWORD", "ADMINISTRATOR", "GROUPS"], rows)
}

fn new_password(user: &str) -> Result<String> {
    if let Some(password) = std::env::var_os("QSG_PASSWORD") {
        return password.into_string().ok().context("QSG_PASSWORD is not UTF-8 text");
    }
    if std::io::stdin().is_terminal() {
        let password = rpassword::prompt_password(format!("New password for {user}: "))?;
        ensure!(password == rpassword::prompt_password("Again: ")?, "the two passwords differ, so nothing was changed");
        return Ok(password);
    }
    let mut line = String::new();
    let read =
        crate::input::lines(MAX_INPUT_BYTES).and_then(|input| input.take(MAX_INPUT_BYTES as u64).read_line(&mut line));
    read.context("cannot read the password")?;
    ensure!(!line.is_empty(), "{user} needs a password: set QSG_PASSWORD, or give it on standard input");
    Ok(line.trim_end_matches(['\r', '\n']).to_owned())
}
