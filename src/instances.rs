//! Where the running instances of each member listen, so that commands follow a standby that no file of theirs names.
//!
//! Each instance keeps a locked file in the data directory. The lock is the kernel's, so no address is ever stale.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::net::{SocketAddr, UdpSocket};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use qconfig::{Config, MemberConfig};
use serde_json::{Value, json};

const DIRECTORY: &str = "instances";
const EXTENSION: &str = "json";
const FORMAT: u32 = 1;

/// A process that runs under a member's name.
pub struct Instance {
    pub is_on_this_host: bool,
    pub place: MemberConfig,
}

/// This process's file, which goes when this is dropped.
pub struct Notice {
    path: PathBuf,
    _locked: File,
}

/// The instances that are running. Someone who may not read the data directory finds none.
pub fn running(config: &Config) -> Vec<Instance> {
    files(config).filter(|path| is_locked(path) == Some(true)).filter_map(|path| read(&path)).collect()
}

/// Adds the places at which instances are running to those that the configuration knows.
pub fn follow(config: &mut Config) {
    for Instance { is_on_this_host, place } in running(config) {
        // "Every interface" of another host is no address.
        let is_usable = is_on_this_host || !place.listen.ip().is_unspecified();
        if is_usable && config.member(&place.name).is_some() && config.places_of(&place.name).all(|it| *it != place) {
            config.standbys.push(place);
        }
    }
}

/// Chooses where this process is to listen: the member's first place on this host that no other instance has, or else
/// its first on this host.
pub fn take_place(config: &Config, own: &MemberConfig) -> (MemberConfig, io::Result<Notice>) {
    // Instances that start together take turns, where the file system allows it.
    let turn = File::open(make_directory(config));
    let _ = turn.as_ref().map(File::lock);

    let others = running(config);
    let is_taken = |place: &MemberConfig| others.iter().any(|it| it.is_on_this_host && it.place.listen == place.listen);
    let mut here = config.places_of(&own.name).filter(|place| is_on_this_host(place.listen));
    let place = here.clone().find(|place| !is_taken(place)).or_else(|| here.next()).unwrap_or(own).clone();

    // Another host's lock may not show here, so each host clears up only after its own.
    let is_left_over =
        |path: &PathBuf| is_locked(path) == Some(false) && read(path).is_none_or(|it| it.is_on_this_host);
    files(config).filter(is_left_over).for_each(|path| drop(fs::remove_file(path)));
    let notice = Notice::post(config, &place);
    (place, notice)
}

/// Only an address of this host can be bound.
pub fn is_on_this_host(address: SocketAddr) -> bool {
    UdpSocket::bind((address.ip(), 0)).is_ok()
}

impl Notice {
    /// Fails until the group has been founded, as there may be no data directory before that.
    pub fn post(config: &Config, place: &MemberConfig) -> io::Result<Self> {
        let directory = &make_directory(config);
        let MemberConfig { name, listen, group_listen, http } = place;
        let content = json!({
            "format": FORMAT, "member": name, "host": qstore::host_name(),
            "listen": listen, "group_listen": group_listen, "http": http,
        });
        // It gets its name only once it is whole and locked.
        let mut draft = tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
        draft.as_file().lock()?;
        writeln!(draft, "{content}")?;
        let path = directory.join(format!("{name}-{:016x}.{EXTENSION}", rand::random::<u64>()));
        Ok(Self { _locked: draft.persist(&path)?, path })
    }
}

impl Drop for Notice {
    fn drop(&mut self) {
        // One that stays is unlocked, and so is passed over.
        let _ = fs::remove_file(&self.path);
    }
}

fn make_directory(config: &Config) -> PathBuf {
    let directory = config.data.join(DIRECTORY);
    // Either it exists already, or what is done in it next says why it doesn't.
    let _ = DirBuilder::new().mode(0o770).create(&directory);
    directory
}

fn files(config: &Config) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(config.data.join(DIRECTORY)).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION))
}

fn is_locked(path: &Path) -> Option<bool> {
    match File::open(path).ok()?.try_lock_shared() {
        Ok(()) => Some(false),
        Err(TryLockError::WouldBlock) => Some(true),
        Err(TryLockError::Error(_)) => None,
    }
}

fn read(path: &Path) -> Option<Instance> {
    let content: Value = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    let address = |key: &str| content[key].as_str()?.parse::<SocketAddr>().ok();
    let place = MemberConfig {
        name: content["member"].as_str()?.to_owned(),
        listen: address("listen")?,
        group_listen: address("group_listen"),
        http: address("http"),
    };
    (content["format"] == FORMAT).then(|| Instance { is_on_this_host: content["host"] == qstore::host_name(), place })
}
