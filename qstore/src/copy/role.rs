//! Whether a restored group acts as a copy of the original, or as its successor.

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
    /// Adjusts a backup's definitions for this role, and returns what it has stopped.
    pub(super) fn apply(&self, group: &str, rows: &mut [ObjectRow]) -> Stopped {
        let (mut catalog, mut stopped) = (Catalog::default(), Stopped::default());
        rows.iter().cloned().filter_map(Object::from_row).for_each(|object| catalog.insert(object.into()));
        let Some(qmgr) = catalog.group_qmgr(group) else { return stopped };
        let mut attrs = qmgr.attrs.clone();
        match self {
            // If the old group was itself promoted, keep the id of the first group.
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
