//! A private Postgres.
//!
//! Every Postgres process inherits one open descriptor of its home directory, which does two jobs:
//!
//! - Postgres names its files through it, as `/proc/self/fd/N`. That path is short enough for a socket, and needs no
//!   right to enter the directories above, which the account that root runs Postgres under may lack.
//! - It is locked. Getting the lock proves that no process of an earlier start is left, and so that the lock files
//!   which a killed Postgres leaves behind can go.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, lchown};
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use nix::unistd::{User, geteuid};
use qconfig::{Db2Config, Secret};
use tokio::process::{Child, Command};

use super::directory::{Directory, lock_within, remove_if_present};
use super::supervise::{End, Service, watch_server};
use super::{process, programs};

const CLUSTER: &str = "cluster";
/// initdb creates the cluster under this name, so that an interrupted one is never mistaken for a complete one.
const UNFINISHED_CLUSTER: &str = "cluster.new";
const SOCKET: &str = ".s.PGSQL.5432";
/// How long the processes of a killed Postgres get to notice and end.
const LEFTOVER_TIMEOUT: Duration = Duration::from_secs(15);
const SYNC_THREADS: usize = 32;
const SETTINGS: [&str; 8] = [
    "listen_addresses=",
    "port=5432",
    "unix_socket_permissions=0700",
    "fsync=on",
    // Enough for the largest group, and for members that are rejoining.
    "max_connections=300",
    "shared_buffers=16MB",
    // Keep shared memory in the cluster's files. The default would leave segments in /dev/shm after a kill.
    "dynamic_shared_memory_type=mmap",
    "log_checkpoints=off",
];

pub struct Postgres {
    programs: PathBuf,
    home: PathBuf,
    log: PathBuf,
    /// The account to run Postgres as if this process is root, since Postgres refuses to run as root.
    account: Option<User>,
}

impl Postgres {
    /// Finds the programs that suit any existing cluster, and fills in the URL of `db2`.
    pub fn new(directory: &Directory, db2: &mut Db2Config) -> Result<Self> {
        let home = directory.servers().join("postgres");
        let version = fs::read_to_string(home.join(CLUSTER).join("PG_VERSION")).ok();
        let programs = programs::postgres(version.and_then(|version| version.trim().parse().ok()))?;
        let account = geteuid().is_root().then(unprivileged_account).transpose()?;
        let sockets = directory.sockets();
        db2.url =
            Secret::new(format!("postgres://qsg@localhost:5432/postgres?host={sockets}/postgres&sslmode=disable"));
        Ok(Self { programs, home, log: directory.servers().join("postgres.log"), account })
    }

    /// Makes the cluster, unless there is one.
    pub async fn prepare(&self) -> Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.home)?;
        if let Some(account) = &self.account {
            give_to(account, &self.home).with_context(|| {
                let (home, name) = (self.home.display(), &account.name);
                format!("Postgres refuses to run as root, and {home} cannot be given to {name}; run as another user")
            })?;
        }
        if self.home.join(CLUSTER).exists() {
            return Ok(());
        }
        let (home, alias) = self.take_home().await?;
        let unfinished = self.home.join(UNFINISHED_CLUSTER);
        if unfinished.exists() {
            fs::remove_dir_all(&unfinished)?;
        }
        let mut command = self.command("initdb")?;
        command.args(["--pgdata", &format!("{alias}/{UNFINISHED_CLUSTER}"), "--username=qsg", "--auth=trust"]);
        command.args(["--encoding=UTF8", "--locale=C", "--data-checksums", "--no-sync", "--no-instructions"]);
        let status = self.launch(&mut command, &home)?.wait().await?;
        ensure!(status.success(), "initdb ended with {status}. {}", process::quote_log(&self.log));
        sync_tree(&unfinished).with_context(|| format!("cannot write {}", unfinished.display()))?;
        fs::rename(&unfinished, self.home.join(CLUSTER))?;
        Ok(home.sync_all()?)
    }

    /// Opens and locks the home directory, and gives the path by which a process that inherits it can reach it.
    async fn take_home(&self) -> Result<(File, String)> {
        let path = self.home.display();
        let home = File::open(&self.home).with_context(|| format!("cannot open {path}"))?;
        let locked = lock_within(&home, LEFTOVER_TIMEOUT).await?;
        ensure!(locked, "processes of an earlier Postgres still use {path}; `fuser -v` on it lists them");
        let alias = format!("/proc/self/fd/{}", home.as_raw_fd());
        Ok((home, alias))
    }

    fn command(&self, program: &str) -> Result<Command> {
        let mut command = Command::new(self.programs.join(program));
        // Clear the environment: PGDATA and the like are for some other server, and passwords must not be passed on.
        command.env_clear().env("TZ", "UTC").current_dir("/");
        command.envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "LD_LIBRARY_PATH"));
        if let Some(account) = &self.account {
            command.uid(account.uid.as_raw()).gid(account.gid.as_raw());
        }
        process::log_to(&mut command, &self.log)?;
        Ok(command)
    }

    fn launch(&self, command: &mut Command, home: &File) -> Result<Child> {
        // On SIGQUIT the postmaster ends its own children too.
        let child = process::spawn(command, Signal::SIGQUIT, Some(home));
        match &self.account {
            Some(User { name, .. }) => child.with_context(|| format!("as {name}, since Postgres refuses root")),
            None => child,
        }
    }

    fn pid_file(&self) -> PathBuf {
        self.home.join(CLUSTER).join("postmaster.pid")
    }
}

impl Service for Postgres {
    /// A fast shutdown, which does not wait for clients.
    const STOP: Signal = Signal::SIGINT;

    fn name(&self) -> &str {
        "Postgres"
    }

    fn log(&self) -> Option<&Path> {
        Some(&self.log)
    }

    async fn spawn(&self) -> Result<Child> {
        let (home, alias) = self.take_home().await?;
        remove_if_present(&self.pid_file())?;
        remove_if_present(&self.home.join(format!("{SOCKET}.lock")))?;
        let mut command = self.command("postgres")?;
        command.args(["-D", &format!("{alias}/{CLUSTER}"), "-k", &alias]);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        self.launch(&mut command, &home)
    }

    async fn watch(&self, child: &mut Child, ready: impl FnOnce() + Send) -> Result<End> {
        let serves = || fs::read_to_string(self.pid_file()).is_ok_and(|text| text.trim_end().ends_with("\nready"));
        watch_server(child, serves, ready).await
    }
}

fn unprivileged_account() -> Result<User> {
    let account = ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok().flatten());
    account.context("Postgres refuses to run as root, and there is no account `postgres` or `nobody` to run it as")
}

/// Every path in a tree, each directory after its contents.
fn tree(top: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    if top.symlink_metadata()?.is_dir() {
        for entry in fs::read_dir(top)? {
            paths.extend(tree(&entry?.path())?);
        }
    }
    paths.push(top.to_owned());
    Ok(paths)
}

/// Changes the owner of a tree. The top directory is changed last, so if the account owns it the tree is done.
fn give_to(account: &User, top: &Path) -> io::Result<()> {
    let (user, group) = (account.uid.as_raw(), account.gid.as_raw());
    if top.metadata()?.uid() == user {
        return Ok(());
    }
    tree(top)?.iter().try_for_each(|path| lchown(path, Some(user), Some(group)))
}

/// Syncs a tree on many threads, which share flushes. initdb syncs its thousand files in turn: seconds on a slow disk.
fn sync_tree(top: &Path) -> io::Result<()> {
    let paths = tree(top)?;
    let sync = |share: &[PathBuf]| share.iter().try_for_each(|path| File::open(path)?.sync_all());
    std::thread::scope(|scope| {
        let shares = paths.chunks(paths.len().div_ceil(SYNC_THREADS));
        let threads: Vec<_> = shares.map(|share| scope.spawn(move || sync(share))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}
