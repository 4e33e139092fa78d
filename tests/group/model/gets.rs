//! The model test's gets and browses.

use qclient::{BodyLocation, CorrelId, Get, GetOptions, GroupId, Handle, MatchOptions, Md, MsgId, MsgToken, Reason};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::puts::LONG_EXPIRY;
use super::queue::{Client, Message, Start};
use super::{LONGEST_INLINE, MAX_LENGTH, QUEUES, Run};
use crate::mqi::queue::patterned;

/// Asserts that a get with a buffer of `room` bytes has returned this message.
#[track_caller]
fn assert_is(got: &qclient::Message, message: &Message, room: usize) {
    let mut md = got.md.clone();
    if message.md.expiry == LONG_EXPIRY {
        assert!((1..=LONG_EXPIRY).contains(&md.expiry), "{message} has Expiry {}", md.expiry);
        md.expiry = LONG_EXPIRY;
    }
    // The model does not know the context of a put whose reply it has not read.
    if message.md.put_date.is_empty() {
        let Md { user_identifier, put_appl_type, put_appl_name, put_date, put_time, accounting_token, .. } =
            Md::default();
        md = Md { user_identifier, put_appl_type, put_appl_name, put_date, put_time, accounting_token, ..md };
    }
    assert_eq!((&md, got.length), (&message.md, message.length), "{message}");
    assert_eq!(got.token.location() == BodyLocation::Structure, message.length <= LONGEST_INLINE);
    assert!(got.body == patterned(message.serial, message.length.min(room)), "{message} has changed");
}

impl Run<'_> {
    pub(super) async fn get(&mut self, client: Client, queue: usize, handle: Handle) {
        let (mut options, start, takes) = self.pick(&[
            (GetOptions::empty(), Start::First, true),
            (GetOptions::empty(), Start::First, true),
            (GetOptions::MSG_UNDER_CURSOR, Start::UnderCursor, true),
            (GetOptions::BROWSE_FIRST, Start::First, false),
            (GetOptions::BROWSE_NEXT, Start::AfterCursor, false),
            (GetOptions::BROWSE_MSG_UNDER_CURSOR, Start::UnderCursor, false),
        ]);
        let (unit, accepts) = (self.pick(&[None, Some(client)]).filter(|_| takes), self.random.random());
        options.set(GetOptions::SYNCPOINT, unit.is_some());
        options.set(GetOptions::ACCEPT_TRUNCATED_MSG, accepts);
        let room = self.pick(&[0, 10, LONGEST_INLINE, MAX_LENGTH, MAX_LENGTH, MAX_LENGTH]);
        let (msg_id, correl_id, token) = self.selection(queue);
        let (group, number) = (self.pick(&[0, 0, 0, 0, 0, 0, 1, 2]), self.pick(&[0, 0, 0, 0, 0, 0, 1, 2]));
        let wants_whole = self.random.random_ratio(1, 5);
        options.set(GetOptions::ALL_MSGS_AVAILABLE, wants_whole);
        self.note(format!(
            "{client} gets {room} from {}: {options:?} {msg_id} {correl_id} {token}, group {group} number {number}",
            QUEUES[queue]
        ));
        let mut get = Get::new().options(options).buffer_length(room).msg_id(msg_id).correl_id(correl_id).token(token);
        (get.md.group_id, get.md.msg_seq_number) = (GroupId([group; 24]), number.max(1));
        get.gmo.match_options.set(MatchOptions::GROUP_ID, group > 0);
        get.gmo.match_options.set(MatchOptions::MSG_SEQ_NUMBER, number > 0);
        let got = self.sessions[client].connection.get(&handle, get).await;

        if options.contains(GetOptions::BROWSE_FIRST) {
            self.model[queue].move_cursor(client, None);
        }
        let whole = self.model[queue].in_whole_groups();
        let found = self.model[queue].find(client, unit, start, |message| {
            (msg_id.is_none() || msg_id == message.md.msg_id)
                && (correl_id.is_none() || correl_id == message.md.correl_id)
                && (token.is_none() || Some(token) == message.token)
                && (group == 0 || GroupId([group; 24]) == message.md.group_id)
                && (number == 0 || number == message.md.msg_seq_number)
                && (!wants_whole || whole.contains(&message.serial))
        });
        let expected = found.map(|message| {
            message.token = message.token.or(got.as_ref().ok().map(|got| got.token));
            message.clone()
        });
        let Some((got, message)) = self.agree(got, expected) else { return };
        let warning = (message.length > room).then_some(Reason(if accepts { 2079 } else { 2080 }));
        assert_eq!((got.warning, Some(got.token)), (warning, message.token));
        assert_is(&got, &message, room);
        if wants_whole && start != Start::UnderCursor && !message.md.group_id.is_none() {
            self.count("whole group");
        }
        if let Some(warning) = warning {
            *self.reasons.entry(warning.0).or_default() += 1;
        }
        match (warning, takes) {
            (Some(Reason::TRUNCATED_MSG_FAILED), _) => {}
            (_, true) => self.model[queue].take(&message, unit),
            (_, false) => self.model[queue].move_cursor(client, Some(&message)),
        }
    }

    /// Several gets under syncpoint in one flight. The client decides how many, so they may stop short.
    pub(super) async fn get_pipelined(&mut self, client: Client, queue: usize, handle: Handle) {
        let most = self.random.random_range(1..=5);
        self.note(format!("{client} pipelines up to {most} gets from {}", QUEUES[queue]));
        let all = self.sessions[client].connection.get_many(&handle, &Get::new(), most).await.unwrap();
        assert_eq!(all.is_empty(), self.model[queue].find(client, Some(client), Start::First, |_| true).is_err());
        for got in &all {
            let message = self.model[queue].find(client, Some(client), Start::First, |_| true).unwrap().clone();
            assert_is(got, &message, MAX_LENGTH);
            self.model[queue].take(&message, Some(client));
        }
        if all.len() > 1 {
            self.count("pipelined gets");
        }
    }

    /// The observer browses the whole queue.
    pub(super) async fn browse_all(&mut self, queue: usize) {
        let mut options = GetOptions::BROWSE_FIRST;
        let mut browse = async || {
            let get = Get::new().options(std::mem::replace(&mut options, GetOptions::BROWSE_NEXT));
            self.observer
                .get(&self.observed[queue], get.options(GetOptions::ACCEPT_TRUNCATED_MSG).buffer_length(10))
                .await
        };
        for message in self.model[queue].available() {
            assert_is(&browse().await.unwrap(), message, 10);
        }
        assert_eq!(browse().await.unwrap_err().reason(), Reason::NO_MSG_AVAILABLE);
    }

    fn selection(&mut self, queue: usize) -> (MsgId, CorrelId, MsgToken) {
        match self.random.random_range(0..6) {
            0 | 1 => (MsgId(self.id()), CorrelId(self.id()), MsgToken::NONE),
            2 => {
                let token = self.model[queue].tokens().choose(&mut self.random).copied();
                (MsgId::NONE, CorrelId::NONE, token.unwrap_or_default())
            }
            _ => Default::default(),
        }
    }
}
