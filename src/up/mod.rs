//! `qsg up`: runs a whole group, each member and each private server a process.
//!
//! No process that it starts outlives it, however it ends.

mod member;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use qconfig::{Config, MAX_MEMBERS};
use supervisor::directory::Directory;
use supervisor::supervise::Tier;
use supervisor::{layout, private_servers, signals};

use self::member::Member;
use crate::locate::{self, Locator};
use crate::runmqsc::{self, Script};
use crate::start::READY;
use crate::{client, instances, logging, systemd};

/// How long the members get to tell their standbys to end.
const STANDBY_TIMEOUT: Duration = Duration::from_secs(5);

/// Run a whole group in the foreground
///
/// Each member is a process. Unless the configuration names a Postgres and a Redis, private ones are started too, and
/// any process that dies is restarted. The configuration in force is written to DIR/sysplex.toml, and a line that
/// starts with `ready` is printed once every port is open. Ctrl-C stops it all, and the next `qsg up` has every
/// persistent message.
///
/// MQ_APP_PASSWORD and MQ_ADMIN_PASSWORD set the passwords of the users `app` and `admin`.
#[derive(clap::Args)]
pub struct Args {
    /// Where to keep logs, data sets and the private servers' files [default: data, beside the configuration]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// How many members to run [default: those in the configuration, else 3]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=MAX_MEMBERS as i64))]
    members: Option<u16>,
    /// Member n (from 0) listens on P+n, as the group on P+10+n and for HTTP on P+8029+n; 0 picks free ports [default:
    /// 1414]
    #[arg(long, value_name = "P")]
    port: Option<u16>,
    /// Refuse whatever z/OS refuses
    #[arg(long)]
    strict: bool,
    /// Run this MQSC script through the first member before `ready`; may be repeated
    #[arg(long, value_name = "FILE")]
    mqsc: Vec<PathBuf>,
}

pub async fn run(args: Args, locator: &Locator) -> Result<()> {
    run_after(args, locator, async |_| Ok(true)).await
}

/// Like [`run`], but it calls `step` once the servers are up. The members start only if that returns true.
pub async fn run_after(args: Args, locator: &Locator, step: impl AsyncFnOnce(&Config) -> Result<bool>) -> Result<()> {
    logging::start("up");
    let stop = signals::stop_requested()?;
    let scripts = args.mqsc.iter().map(|path| Script::read(path)).collect::<Result<Vec<_>>>()?;
    let mut config = configure(&args, locator)?;
    let directory = Directory::claim(&config.data).await?;
    let _ports = layout::reserve_ports(&mut config).await?;
    let (postgres, redises) = private_servers(&mut config, &directory)?;
    config.validate()?;
    let config_file = directory.write_configuration(&config)?;
    if let Some(postgres) = &postgres {
        postgres.prepare().await.context("cannot set up Postgres")?;
    }

    let (mut servers, mut members) = (Tier::default(), Tier::default());
    if let Some(postgres) = postgres {
        servers.start(postgres);
    }
    for redis in redises {
        servers.start(redis);
    }
    let serve = async {
        servers.ready().await?;
        if !step(&config).await? {
            return Ok(());
        }
        let program = std::env::current_exe().context("cannot find this program's own file")?;
        for name in config.members.iter().map(|member| member.name.clone()) {
            members.start(Member::new(name, program.clone(), config_file.clone()));
        }
        members.ready().await?;
        let failed = runmqsc::apply_at_start(&config, &scripts).await?;
        systemd::notify_ready();
        logging::announce(&ready_line(&config, &config_file, failed));
        std::future::pending().await
    };
    let outcome = stop.run_until_cancelled(serve).await.unwrap_or(Ok(()));

    // Members first: they need the servers to leave the group in good order.
    tracing::info!("stopping");
    if locate::has_private_servers(&config) {
        let _ = tokio::time::timeout(STANDBY_TIMEOUT, stop_standbys(&config)).await;
    }
    members.stop().await;
    servers.stop().await;
    outcome
}

/// Stops every instance of each member that has a standby, which would otherwise take over just as the servers stop.
async fn stop_standbys(config: &Config) {
    let (mut config, running) = (config.clone(), instances::running(config));
    instances::follow(&mut config);
    for name in config.members.iter().map(|member| &member.name) {
        if running.iter().filter(|instance| instance.place.name == *name).count() > 1
            && let Ok(connector) = client::as_operator(&config, Some(name))
            && let Ok(mut connection) = connector.connect().await
        {
            // The member may stop before it replies.
            let _ = connection.command("STOP QMGR").await;
        }
    }
}

fn configure(args: &Args, locator: &Locator) -> Result<Config> {
    let mut config = locator.written()?;
    if let Some(data) = &args.data {
        config.move_data(std::path::absolute(data).context("cannot use --data")?);
    }
    ensure!(config.data.to_str().is_some(), "the path {} must be UTF-8; give another --data", config.data.display());
    config.strict |= args.strict;
    layout::arrange(&mut config, args.members, args.port)?;
    Ok(config)
}

fn ready_line(config: &Config, file: &Path, failed_commands: usize) -> String {
    let members: Vec<_> = config.members.iter().map(|member| format!("{} on {}", member.name, member.listen)).collect();
    let failures = if failed_commands == 0 { String::new() } else { format!("; failed commands: {failed_commands}") };
    let web = config.members.iter().find_map(|member| config.url_of(member));
    let web = web.map(|url| format!("; web at {url}")).unwrap_or_default();
    format!(
        "{READY}: group {}, {}{web}; configuration in {}{failures}",
        config.group,
        members.join(", "),
        file.display()
    )
}
