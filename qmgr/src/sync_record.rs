//! What one end of a channel has committed, and who may change that. `docs/internals/formats.md` has the layout.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use cfstruct::{BranchKey, EntryId};
use mqwire::Reason;
use mqwire::protocol::transfer::Offer;
use qcatalog::Object;
use qcatalog::channels::sends;
use qstore::{Fault, MqError, Store, Tag, Unit, retrying};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep};

const VERSION: u32 = 2;
/// A record of this version is kept under the other end's name alone.
const VERSION_BY_NAME: u32 = 1;
/// An application's connection tag is never longer than this, so it can't be a channel's.
const APPLICATION_TAG_BYTES: usize = 128;
const CUSTODY_POLL: Duration = Duration::from_millis(50);
/// How long a record waits for a queue manager of the same name that is claiming it too.
const CLAIM_TIMEOUT: Duration = Duration::from_secs(10);
/// How long DELETE CHSTATUS waits for the channel's last instance to end.
const DELETE_TIMEOUT: Duration = Duration::from_secs(2);
/// The most queue managers that one end has records for. The other end chooses its own name.
const MAX_PARTNERS: usize = 1000;

/// The sync record of one end of a channel, for one queue manager at the other end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Saved {
    pub version: u32,
    pub channel: String,
    /// `None` if the channel is shared.
    pub member: Option<String>,
    pub partner: String,
    /// Tells a restored copy from the original. A record of version 1 has none until its partner next calls.
    #[serde(default)]
    pub partner_qmid: String,
    pub sends: bool,
    /// Where the other end last was.
    pub address: String,
    /// The transmission queue's name.
    pub queue: String,
    /// Of the last batch that is known to have arrived.
    pub sequence: u32,
    pub luwid: u64,
    pub doubt: Option<Doubt>,
}

/// A batch that the other end may or may not have committed. Its messages are still on their queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Doubt {
    pub sequence: u32,
    pub luwid: u64,
    pub messages: u32,
    pub queue: u64,
    /// They are the record's body, so only [`Saved::reload`] gives them.
    #[serde(skip)]
    pub entries: Vec<EntryId>,
}

impl Saved {
    /// Every record, as it is or is about to be.
    pub async fn all(store: &Store) -> Result<Vec<Self>, MqError> {
        store.sync_descriptors().await?.iter().map(|descriptor| Self::decode(descriptor)).collect()
    }

    /// The record of this end of a connection. It fails if that would be one too many.
    pub async fn of(
        store: &Arc<Store>,
        channel: &Object,
        member: Option<&str>,
        partner: &Offer,
    ) -> Result<Self, MqError> {
        let first = Self {
            version: VERSION,
            channel: channel.name.clone(),
            member: member.map(str::to_owned),
            partner: partner.queue_manager.clone(),
            partner_qmid: partner.qmid.clone(),
            sends: sends(channel.kind),
            ..Self::default()
        };
        let committed = match first.committed(store).await? {
            None => first.kept_by_name(store).await?,
            found => found,
        };
        if committed.is_none() {
            first.require_room(&Self::all(store).await?)?;
        }
        Ok(Self { queue: channel.attrs.text(mqsc::Attr::Xmitq).to_owned(), ..committed.unwrap_or(first) })
    }

    /// The record of version 1 for this partner. It belongs to the first queue manager of its name that asks for it.
    async fn kept_by_name(&self, store: &Arc<Store>) -> Result<Option<Self>, MqError> {
        let by_name = Self { version: VERSION_BY_NAME, ..self.clone() };
        let mut found = by_name.committed(store).await?;
        if found.as_ref().is_some_and(|found| found.partner_qmid.is_empty()) {
            let name = serde_json::json!([self.partner]).to_string();
            let lock =
                ChannelLock::take(store, &self.channel, self.member.as_deref(), Some(&name), CLAIM_TIMEOUT).await?;
            let claimed = by_name.claim(store).await;
            lock.release().await;
            found = claimed?;
        }
        Ok(found.filter(|found| found.partner_qmid == self.partner_qmid))
    }

    /// Gives the committed record this one's QMID, unless it has one by now.
    async fn claim(&self, store: &Arc<Store>) -> Result<Option<Self>, MqError> {
        let mut found = self.committed(store).await?;
        if let Some(unclaimed) = found.as_mut().filter(|found| found.partner_qmid.is_empty()) {
            unclaimed.partner_qmid.clone_from(&self.partner_qmid);
            unclaimed.store(store).await?;
        }
        Ok(found)
    }

    /// Whether the record may be that of the queue manager which made this offer.
    pub fn is_with(&self, other: &Offer) -> bool {
        self.partner == other.queue_manager && (self.partner_qmid.is_empty() || self.partner_qmid == other.qmid)
    }

    /// DELETE CHSTATUS. It fails with CONN_TAG_IN_USE while the channel runs, and returns false if it is in doubt.
    pub async fn delete(self, store: &Arc<Store>) -> Result<bool, MqError> {
        let partner = (!self.sends).then(|| ChannelLock::partner(&self.partner, &self.partner_qmid));
        let lock =
            ChannelLock::take(store, &self.channel, self.member.as_deref(), partner.as_deref(), DELETE_TIMEOUT).await?;
        let deleting = async {
            let is_in_doubt = self.committed(store).await?.is_some_and(|saved| saved.doubt.is_some());
            if is_in_doubt { Ok(false) } else { store.delete_sync_record(&self.key()).await.map(|()| true) }
        };
        let outcome = deleting.await;
        lock.release().await;
        outcome
    }

    /// The record as it is committed, or this one if none is.
    pub async fn reload(self, store: &Arc<Store>) -> Result<Self, MqError> {
        let committed = self.committed(store).await?;
        Ok(committed.unwrap_or(self))
    }

    async fn committed(&self, store: &Arc<Store>) -> Result<Option<Self>, MqError> {
        let Some(message) = store.sync_record(&self.key()).await? else { return Ok(None) };
        let mut saved = Self::decode(&message.descriptor)?;
        if let Some(doubt) = &mut saved.doubt {
            doubt.entries = message.body.as_chunks().0.iter().copied().map(EntryId).collect();
        }
        Ok(Some(saved))
    }

    /// Fails if `all` has as many records of this end as there may be.
    fn require_room(&self, all: &[Self]) -> Result<(), MqError> {
        let Self { channel, member, partner, .. } = self;
        let own = all.iter().filter(|it| it.channel == *channel && it.member == *member && it.sends == self.sends);
        if own.count() < MAX_PARTNERS {
            return Ok(());
        }
        let detail = format!("it has met {MAX_PARTNERS} queue managers: DELETE CHSTATUS makes room for {partner:?}");
        Err(MqError::new(Reason::RESOURCE_PROBLEM, detail))
    }

    /// A unit that stores the record.
    pub async fn stage(&self, store: &Arc<Store>) -> Result<Unit, Fault> {
        let entries: Bytes = self.doubt.iter().flat_map(|doubt| &doubt.entries).flat_map(|id| id.0).collect();
        store.replace_sync_record(self.key(), serde_json::json!(self).to_string().into(), entries).await
    }

    pub async fn store(&self, store: &Arc<Store>) -> Result<(), MqError> {
        retrying!(store, self.try_store(store).await)
    }

    async fn try_store(&self, store: &Arc<Store>) -> Result<(), Fault> {
        store.commit_alone(self.stage(store).await?).await
    }

    /// The record once its batch in doubt is known to have arrived, or not to have.
    pub fn resolved(&self, has_arrived: bool) -> Self {
        let last = self.doubt.as_ref().filter(|_| has_arrived).map(|doubt| (doubt.sequence, doubt.luwid));
        let (sequence, luwid) = last.unwrap_or((self.sequence, self.luwid));
        Self { sequence, luwid, doubt: None, ..self.clone() }
    }

    fn key(&self) -> BranchKey {
        let Self { channel, member, partner, partner_qmid, sends, .. } = self;
        let identity = match self.version {
            VERSION_BY_NAME => serde_json::json!([channel, member, partner, sends]),
            _ => serde_json::json!([channel, member, partner, sends, partner_qmid]),
        };
        let digest = Sha256::digest(identity.to_string());
        std::array::from_fn(|at| digest[at])
    }

    fn decode(descriptor: &[u8]) -> Result<Self, MqError> {
        let newer = || MqError::new(Reason::OBJECT_LEVEL_INCOMPATIBLE, "a channel's sync record is of a newer release");
        serde_json::from_slice::<Self>(descriptor).ok().filter(|saved| saved.version <= VERSION).ok_or_else(newer)
    }
}

/// The sole right to change a channel's records. Its last holder's work is settled in every structure.
pub(crate) struct ChannelLock {
    tag: Tag,
}

impl ChannelLock {
    /// What [`take`](Self::take) knows a partner by.
    pub fn partner(name: &str, qmid: &str) -> String {
        serde_json::json!([name, qmid]).to_string()
    }

    /// A receiving end has one for each `partner`, and a sending end one for all. Fails with CONN_TAG_IN_USE if another
    /// instance still has it after `time_limit`.
    pub async fn take(
        store: &Arc<Store>,
        channel: &str,
        member: Option<&str>,
        partner: Option<&str>,
        time_limit: Duration,
    ) -> Result<Self, MqError> {
        let name = format!("{:APPLICATION_TAG_BYTES$}{}", "channel", serde_json::json!([channel, member, partner]));
        let deadline = Instant::now() + time_limit;
        loop {
            match store.take_tag(name.as_bytes(), true, false).await {
                Ok(tag) => return Ok(Self { tag }),
                Err(error) if error.reason != Reason::CONN_TAG_IN_USE => return Err(error),
                Err(error) if Instant::now() >= deadline => {
                    return Err(MqError::new(error.reason, "another instance of the channel has yet to end"));
                }
                Err(_) => sleep(CUSTODY_POLL).await,
            }
        }
    }

    pub async fn release(self) {
        self.tag.release().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_keeps_its_bytes() {
        let stored = r#"{"version":1,"channel":"A.TO.B","member":null,"partner":"B","sends":true,"address":"b(1414)",
            "queue":"B","sequence":7,"luwid":8,"doubt":{"sequence":9,"luwid":10,"messages":2,"queue":100}}"#;
        let saved = Saved::decode(stored.as_bytes()).unwrap();
        assert_eq!(hex::encode(saved.key()), "f1cd0c2ea2931f469bece94e9f7ddb6d37cdd0ea77ac34ee");
        assert_eq!([true, false].map(|has_arrived| saved.resolved(has_arrived).sequence), [9, 7]);
        let claimed = Saved { partner_qmid: "B.1".into(), ..saved.clone() };
        assert_eq!(claimed.key(), saved.key());
        assert_ne!(Saved { version: 2, ..claimed }.key(), Saved { version: 2, ..saved }.key());
        assert!(Saved::decode(stored.replace(":1,", ":3,").as_bytes()).is_err());
    }

    #[test]
    fn each_end_has_room_for_so_many_partners() {
        let with = |number: usize| Saved { channel: "IN".into(), partner: format!("QM{number}"), ..Saved::default() };
        let (all, next) = ((0..MAX_PARTNERS).map(with).collect::<Vec<_>>(), with(MAX_PARTNERS));
        assert!(next.require_room(&all[1..]).is_ok());
        assert!(next.require_room(&all).is_err_and(|error| error.reason == Reason::RESOURCE_PROBLEM));

        let others = [
            Saved { channel: "OTHER".into(), ..next.clone() },
            Saved { member: Some("QM1".into()), ..next.clone() },
            Saved { sends: true, ..next },
        ];
        assert!(others.iter().all(|other| other.require_room(&all).is_ok()));
    }
}
