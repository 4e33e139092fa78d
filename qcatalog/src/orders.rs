//! *Orders*: the state that START, STOP and RESET CHANNEL have requested for message channels. They are kept in the
//! group's QMGR object, so every member sees them, and they survive a restart.

use std::collections::BTreeSet;
use std::sync::Arc;

use mqsc::{Attr, Disposition};
use serde::{Deserialize, Serialize};

use crate::{Catalog, Object, channels};

/// The version of an order's text. `docs/internals/formats.md` has the layout.
const FORMAT: u64 = 1;

/// The requested state of one member's channel, of a shared sending channel, or of a receiving GROUP definition.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Order {
    pub channel: String,
    /// `None` if the order is for the whole group.
    pub member: Option<String>,
    /// The id of the channel's definition. The order is dropped when that is deleted.
    object: u64,
    pub state: State,
    /// The version of the definitions under which it was last started.
    pub started: u64,
    /// The epoch that runs a shared channel, for as long as it lives.
    pub epoch: u32,
    /// The only member that may run it: CHLDISP(FIXSHARED).
    pub fixed: Option<String>,
    /// The sequence number that RESET CHANNEL has set for its next start.
    pub reset: Option<u32>,
    pub halt: Option<Halt>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// A trigger or the other end may start it.
    #[default]
    Inactive,
    Started,
    Stopped,
}

/// A request, as by STOP CHANNEL, to end the instances that were running under a version of the definitions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Halt {
    pub version: u64,
    pub force: bool,
    /// If set, only instances whose partner has this name are ended. `partner_qmid` and `address` filter likewise.
    pub partner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partner_qmid: Option<String>,
    pub address: Option<String>,
    /// Whether to end only the instances that have reached the running state.
    pub if_running: bool,
}

/// The orders at one version of the definitions.
#[derive(Clone, PartialEq)]
pub struct Orders {
    pub version: u64,
    pub all: Vec<Order>,
}

impl Order {
    /// `None` if the text is in a newer release's format, or can't be parsed.
    fn decode(text: &str) -> Option<Self> {
        let json: serde_json::Value = serde_json::from_str(text).ok()?;
        if json["format"].as_u64().is_some_and(|format| format > FORMAT) {
            return None;
        }
        serde_json::from_value(json).ok()
    }

    fn encode(&self) -> String {
        let mut json = serde_json::json!(self);
        json["format"] = serde_json::Value::from(FORMAT);
        json.to_string()
    }
}

impl Orders {
    pub fn of(catalog: &Catalog, group: &str) -> Self {
        let stored = catalog.group_qmgr(group).map(|holder| holder.attrs.list(Attr::Chlorders)).unwrap_or_default();
        let all = stored.iter().filter_map(|text| Order::decode(text));
        let all = all.filter(|order| catalog.by_id(order.object).is_some()).collect();
        let mut orders = Self { version: catalog.version, all };
        orders.stop_later_copies(catalog);
        orders
    }

    /// Extends a group-wide stop of a receiving channel to the members that have joined since. Their copies are the
    /// only ones without an order, because an order that has had a [`Halt`] is kept.
    fn stop_later_copies(&mut self, catalog: &Catalog) {
        let mut inherited = Vec::new();
        for order in self.all.iter().filter(|order| order.member.is_none() && order.state == State::Stopped) {
            let Some(group) = catalog.by_id(order.object).filter(|group| !channels::sends(group.kind)) else {
                continue;
            };
            let copies = catalog.named(group.kind, &group.name).filter(|copy| copy.disposition == Disposition::Copy);
            for copy in copies.filter(|copy| self.find(&copy.name, copy.owner.as_deref()).is_none()) {
                inherited.push(Order { member: copy.owner.clone(), object: copy.id, ..order.clone() });
            }
        }
        self.all.extend(inherited);
    }

    pub fn find(&self, channel: &str, member: Option<&str>) -> Option<&Order> {
        self.all.iter().find(|order| order.channel == channel && order.member.as_deref() == member)
    }

    /// The order that governs a member's definition.
    pub fn governing(&self, catalog: &Catalog, channel: &Object) -> Option<&Order> {
        self.find(&channel.name, channel.owner.as_deref().filter(|_| !channels::is_shared(catalog, channel)))
    }

    /// Like [`governing`](Self::governing), but creates the order if there is none.
    pub fn entry(&mut self, catalog: &Catalog, channel: &Object) -> &mut Order {
        let member = channel.owner.clone().filter(|_| !channels::is_shared(catalog, channel));
        let at = self.all.iter().position(|order| order.channel == channel.name && order.member == member);
        let at = at.unwrap_or_else(|| {
            // Tie a shared channel's order to the GROUP definition, which outlasts any one member's copy.
            let template = catalog.named(channel.kind, &channel.name).find(|object| object.owner.is_none());
            let object = template.filter(|_| member.is_none()).map_or(channel.id, |template| template.id);
            self.all.push(Order { channel: channel.name.clone(), member, object, ..Order::default() });
            self.all.len() - 1
        });
        &mut self.all[at]
    }

    /// Stops every channel that could call another queue manager, and returns the names of those newly stopped.
    pub fn stop_callers(&mut self, catalog: &Catalog) -> BTreeSet<String> {
        let calls = |channel: &&Arc<Object>| {
            let has_address = !channel.attrs.text(Attr::Conname).is_empty();
            channels::is_message_channel(channel.kind) && channel.owner.is_some() && has_address
        };
        let mut stopped = BTreeSet::new();
        for channel in catalog.objects().filter(calls) {
            if std::mem::replace(&mut self.entry(catalog, channel).state, State::Stopped) != State::Stopped {
                stopped.insert(channel.name.clone());
            }
        }
        stopped
    }

    /// The encoded orders to store in place of `old`. Texts in `old` that this release can't decode are kept.
    pub fn texts(&self, old: &[String]) -> Vec<String> {
        let newer = old.iter().filter(|text| Order::decode(text).is_none()).cloned();
        self.all.iter().map(Order::encode).chain(newer).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_order_keeps_its_fields_and_a_newer_one_is_left_as_it_is() {
        let stored = serde_json::json!({
            "format": 1, "channel": "A.TO.B", "member": null, "object": 282, "state": "stopped", "started": 14,
            "epoch": 2, "fixed": "QM1", "reset": 5,
            "halt": { "version": 15, "force": true, "partner": "B", "address": null, "if_running": false }
        });
        let newer = stored.to_string().replace(r#""format":1"#, r#""format":2"#);
        assert_eq!(Order::decode(&newer), None);

        let orders = Orders { version: 16, all: vec![Order::decode(&stored.to_string()).unwrap()] };
        let texts = orders.texts(&[stored.to_string(), newer.clone()]);
        assert_eq!(serde_json::from_str::<serde_json::Value>(&texts[0]).unwrap(), stored);
        assert_eq!((texts.len(), &texts[1]), (2, &newer));
    }
}
