//! `qsg backup`: copies a running group.

use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::HumanBytes;
use qstore::copy::Summary;

use crate::locate::Locator;
use crate::output::print;

/// Copy a running group, definitions and persistent messages, as of one consistent moment
///
/// Traffic goes on meanwhile. It reads Postgres and the group's directories, so run it where a member could run. Keep
/// sysplex.toml beside the copy: that is not part of it. `qsg restore` starts a group from the copy.
#[derive(clap::Args)]
pub struct Args {
    /// A new or empty directory for the copy
    directory: PathBuf,
}

pub async fn run(Args { directory }: Args, locator: &Locator) -> Result<()> {
    let config = locator.for_tool()?;
    let summary = qstore::copy::back_up(&config, &directory).await.context("the backup failed")?;
    print(format_args!("copied {} to {}\n", describe(&summary), directory.display()))
}

pub fn describe(Summary { group, moment, objects, messages, bytes, .. }: &Summary) -> String {
    let moment = moment.format("%Y-%m-%d %H:%M:%S%.3f UTC");
    format!("group {group} as of {moment} ({objects} objects, {messages} messages, {})", HumanBytes(*bytes))
}
