//! What a group that is made from a backup is to the outside world: a copy of the original, or its successor.

use db2shim::ObjectRow;
use mqsc::{Attr, ObjectType, Value};
use qcatalog::orders::Orders;
use qcatalog::{Catalog, Object};

use super::Stopped;

pub(crate) enum Role {
    /// The original may still run, so this one must not reach its partners or run its programs until it is told to.
    Copy,
    /// It carries on the channels of the group with this unique id, which has stopped.
    Successor { of: String },
}

impl Role {
    /// Changes a backup's definitions to suit.
    pub(super) fn apply(&self, group: &str, rows: &mut [ObjectRow]) -> Stopped {
        let (mut catalog, mut stopped) = (Catalog::default(), Stopped::default());
        rows.iter().cloned().filter_map(Object::from_row).for_each(|object| catalog.insert(object.into()));
        let Some(qmgr) = catalog.group_qmgr(group) else { return stopped };
        let mut attrs = qmgr.attrs.clone();
        match self {
            // A group that was promoted before goes by the first one's id.
            Self::Successor { of } if attrs.text(Attr::Origuid).is_empty() => attrs.set(Attr::Origuid, of.as_str()),
            Self::Successor { .. } => {}
            Self::Copy => {
                let mut orders = Orders::of(&catalog, group);
                let services = catalog.objects().filter(|object| starts_by_itself(object));
                stopped.channels = orders.stop_callers(&catalog);
                stopped.services = services.map(|service| service.name.clone()).collect();
                attrs.set(Attr::Chlorders, Value::List(orders.texts(attrs.list(Attr::Chlorders))));
                attrs.set(Attr::Stopsvc, Value::List(stopped.services.iter().cloned().collect()));
                attrs.set(Attr::Origuid, "");
            }
        }
        if let Some(row) = rows.iter_mut().find(|row| row.id == qmgr.id) {
            *row = qmgr.with_attrs(attrs).to_row();
        }
        stopped
    }
}

fn starts_by_itself(object: &Object) -> bool {
    object.kind == ObjectType::Service
        && object.attrs.text(Attr::Control) != "MANUAL"
        && object.kind.default_object() != Some(&object.name)
}
