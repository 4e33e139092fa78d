//! Adds, changes and removes users, straight in Postgres, so that it works with no member running.

use std::time::{Duration, Instant};

use chrono::Utc;
use db2shim::{Db2, EpochState, Transaction, UserRow};
use mqsc::access::{Entity, UserSource};
use mqsc::{Attr, ObjectType};

use super::policy::{Check, DEFAULT_AUTHINFO, Policy};
use super::{MAX_NAME_LENGTH, Rule, logins};
use crate::Error;
use crate::catalog::{Catalog, Object};
use crate::config::Config;
use crate::store::blocking;

const MAX_USERS: usize = 10_000;
const MAX_GROUPS: usize = 256;
const MAX_PASSWORD_BYTES: usize = 1024;
const LOAD_POLL: Duration = Duration::from_millis(10);

/// A user, less the password.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct User {
    /// Its name.
    pub name: String,
    /// The groups that it is in.
    pub groups: Vec<String>,
    /// Whether it can log in. One that can't may still be given by MCAUSER or a mapping.
    pub has_password: bool,
    /// Whether it may do anything.
    pub is_administrator: bool,
}

/// What to do to a user.
#[derive(Clone)]
pub enum Edit {
    /// Add it. It must not exist.
    Add {
        /// Its password, if it is to have one.
        password: Option<String>,
        /// Its groups.
        groups: Vec<String>,
    },
    /// Give it this password.
    SetPassword(String),
    /// Change its groups.
    Regroup {
        /// The groups to put it in.
        add: Vec<String>,
        /// The groups to take it out of.
        remove: Vec<String>,
    },
    /// Remove it, with its authority records and the rules that let it in by its name.
    Remove,
}

/// Every user, by name.
pub async fn list(config: &Config) -> Result<Vec<User>, Error> {
    let (_, definitions) = crate::copy::connect(config).await?.snapshot(0).await?;
    let access = definitions.map(|all| Catalog::default().updated(all)).unwrap_or_default().access;
    let shown = |user: &UserRow| User {
        name: user.name.clone(),
        groups: user.groups.clone(),
        has_password: user.password_hash.is_some(),
        is_administrator: access.is_administrator(&user.name),
    };
    Ok(access.users().map(shown).collect())
}

/// Makes a change, and waits until the running members obey it. Returns what its maker should know.
pub async fn edit(config: &Config, name: &str, edit: Edit) -> Result<Vec<String>, Error> {
    let hash = match &edit {
        Edit::Add { password: Some(password), .. } | Edit::SetPassword(password) => Some(hash(password).await?),
        _ => None,
    };
    let db2 = crate::copy::connect(config).await?;
    let (mut transaction, catalog) = begin(&db2).await?;
    let had_passwords = catalog.access.has_passwords();
    let mut notes = match edited(&catalog, name, edit, hash.clone()).map_err(Error::Refused)? {
        Some(user) => transaction.put_user(&user).await.map(|()| Vec::new())?,
        None => remove(&mut transaction, &catalog, name).await?,
    };
    if hash.is_some() {
        require_passwords(&mut transaction, &catalog).await?;
    }
    let version = transaction.version;
    transaction.commit().await?;

    notes.extend(await_members(&db2, version, config.hung_after * 2).await?);
    crate::mirror::confirm(config, &db2).await?;
    let catalog = db2.snapshot(0).await?.1.map(|all| Catalog::default().updated(all)).unwrap_or_default();
    match (had_passwords, catalog.access.has_passwords()) {
        (false, true) => {
            notes.push(
                "This is the group's first password: clients now have only the authority that they are given".into(),
            );
            notes.extend(config.members.first().and_then(|member| laxity(&catalog, &member.name)));
        }
        (true, false) => {
            notes.push("No user has a password now. CHCKCLNT(REQUIRED) lets no client in until one has".into())
        }
        _ => {}
    }
    Ok(notes)
}

/// Leaves nothing that the next user of this name would inherit. Returns a line for each rule that has gone.
async fn remove(transaction: &mut Transaction, catalog: &Catalog, name: &str) -> Result<Vec<String>, Error> {
    let mut notes = Vec::new();
    for stored in catalog.access.rules() {
        let removed = match &stored.rule {
            Rule::Authority(record) if record.entity == Entity::Principal(name.into()) => record.to_string(),
            Rule::Channel(rule) if rule.client_user.as_deref() == Some(name) && rule.source != UserSource::NoAccess => {
                rule.to_string()
            }
            _ => continue,
        };
        transaction.delete(stored.id).await?;
        notes.push(format!("{removed} has been removed"));
    }
    transaction.delete_user(name).await?;
    Ok(notes)
}

/// The user as `edit` leaves it.
fn edited(catalog: &Catalog, name: &str, edit: Edit, hash: Option<String>) -> Result<Option<UserRow>, String> {
    let mut user = match (edit, catalog.access.user(name).cloned()) {
        (Edit::Add { .. }, Some(_)) => {
            return Err(format!("user {name} exists: `qsg user passwd` changes its password"));
        }
        (Edit::Add { .. }, None) if catalog.access.users().count() >= MAX_USERS => {
            return Err(format!("a group has at most {MAX_USERS} users"));
        }
        (Edit::Add { groups, .. }, None) => UserRow { name: name.to_owned(), password_hash: hash, groups },
        (_, None) => return Err(format!("there is no user {name:?}: `qsg user list` shows them")),
        (Edit::SetPassword(_), Some(user)) => UserRow { password_hash: hash, ..user },
        (Edit::Regroup { add, remove }, Some(user)) => {
            if let Some(stranger) = remove.iter().find(|group| !user.groups.contains(group)) {
                return Err(format!("{name} is not in group {stranger:?}"));
            }
            let kept = user.groups.into_iter().filter(|group| !remove.contains(group));
            UserRow { groups: kept.chain(add).collect(), ..user }
        }
        (Edit::Remove, Some(_)) => return Ok(None),
    };
    user.groups.sort();
    user.groups.dedup();
    if user.groups.len() > MAX_GROUPS {
        return Err(format!("a user is in at most {MAX_GROUPS} groups"));
    }
    let is_valid = |name: &&String| {
        (1..=MAX_NAME_LENGTH).contains(&name.len())
            && name.chars().all(|c| c.is_alphanumeric() || "._-@#$%/+".contains(c))
    };
    let invalid = user.groups.iter().chain([&user.name]).find(|name| !is_valid(name)).cloned();
    match invalid {
        Some(bad) => {
            Err(format!("{bad:?} must be 1 to {MAX_NAME_LENGTH} letters, digits and the characters . _ - @ # $ % / +"))
        }
        None => Ok(Some(user)),
    }
}

pub(super) async fn hash(password: &str) -> Result<String, Error> {
    if !(1..=MAX_PASSWORD_BYTES).contains(&password.len()) {
        return Err(Error::Refused(format!("a password must have 1 to {MAX_PASSWORD_BYTES} bytes")));
    }
    let password = password.to_owned();
    blocking(move || logins::hash(&password)).await.map_err(Error::Refused)
}

pub(super) async fn begin(db2: &Db2) -> Result<(Transaction, Catalog), Error> {
    let (transaction, definitions) = db2.begin(0).await?;
    Ok((transaction, definitions.map(|all| Catalog::default().updated(all)).unwrap_or_default()))
}

/// Once there is a password, every client is asked for one, unless someone has altered the AUTHINFO to say otherwise.
/// Returns whether that changed anything.
pub(super) async fn require_passwords(transaction: &mut Transaction, catalog: &Catalog) -> Result<bool, Error> {
    let mut changed = false;
    for object in
        catalog.named(ObjectType::AuthInfo, DEFAULT_AUTHINFO).filter(|object| object.created == object.altered)
    {
        if object.attrs.text(Attr::Chckclnt) == "OPTIONAL" && is_untouched(catalog) {
            let attrs = object.attrs.clone().with(Attr::Chckclnt, "REQUIRED");
            let raised = Object { attrs, version: transaction.version, altered: Utc::now(), ..Object::clone(object) };
            transaction.put(&raised.to_row()).await?;
            changed = true;
        }
    }
    Ok(changed)
}

/// A new member's copy is always unaltered, so it is the group's definition that tells.
fn is_untouched(catalog: &Catalog) -> bool {
    let mut all = catalog.named(ObjectType::AuthInfo, DEFAULT_AUTHINFO);
    all.any(|object| object.owner.is_none() && object.created == object.altered)
}

/// A warning, if a client of this member can be a user by just saying so.
pub(super) fn laxity(catalog: &Catalog, member: &str) -> Option<String> {
    let is_lax = Policy::of(catalog, member).is_ok_and(|policy| policy.check < Check::Required);
    (is_lax && catalog.access.has_passwords()).then(|| {
        "CONNAUTH lacks CHCKCLNT(REQUIRED), so a client that CHLAUTH lets in can be any user but an administrator without a password"
            .to_owned()
    })
}

/// Returns a note for each member that has not loaded `version` in time.
async fn await_members(db2: &Db2, version: u64, time_limit: Duration) -> Result<Vec<String>, Error> {
    let started = Instant::now();
    loop {
        let (records, _) = db2.snapshot(u64::MAX).await?;
        let behind = records.epochs_in(EpochState::Live).filter(|epoch| epoch.loaded < version);
        let notes: Vec<_> =
            behind.map(|epoch| format!("{} does not answer, and will obey when it does", epoch.member)).collect();
        if notes.is_empty() || started.elapsed() > time_limit {
            return Ok(notes);
        }
        tokio::time::sleep(LOAD_POLL).await;
    }
}
