//! Whether a restored group acts as a copy of the original, or as its successor.

use std::collections::BTreeSet;

use mqsc::{Attr, ObjectType};
use qcatalog::{Catalog, Object, RunningState};

use super::{Manifest, Stopped};
use crate::Error;

pub(crate) enum Role {
    /// The original may still run, so this one must not reach its partners, run its programs or take its ports
    /// until it is told to.
    Copy,
    /// It carries on the channels of the group with this unique id, which has stopped.
    Successor { of: String },
}

impl Role {
    /// Adjusts a backup's definitions and running state for this role, and returns what it has stopped.
    pub(super) fn apply(&self, manifest: &mut Manifest) -> Result<Stopped, Error> {
        let unreadable = |error| Error::Refused(format!("the backup's running state can't be read: {error}"));
        let mut running = RunningState::from_json(&manifest.running_state).map_err(unreadable)?;
        let (mut catalog, mut stopped) = (Catalog::default(), Stopped::default());
        for row in &mut manifest.objects {
            let Some(mut object) = Object::from_row(row.clone()) else { continue };
            object = running.take_from_level_1(&object).unwrap_or(object);
            if object.kind == ObjectType::QMgr && object.owner.is_none() {
                let original = self.original_group(object.attrs.text(Attr::Origuid));
                object = object.with_attrs(object.attrs.clone().with(Attr::Origuid, original));
            }
            *row = object.to_row();
            catalog.insert(object.into());
        }
        if let Self::Copy = self {
            stopped.services = self_starting(&catalog, ObjectType::Service);
            stopped.listeners = self_starting(&catalog, ObjectType::Listener);
            stopped.channels = running.edit_channel_controls(&catalog, |controls| controls.stop_callers(&catalog));
            running.stopped_services = stopped.services.clone();
            running.stopped_listeners = stopped.listeners.clone();
        }
        manifest.running_state = running.to_json();
        Ok(stopped)
    }

    /// The id of the group whose channels this one carries on. `recorded` is that of the backup's group.
    fn original_group<'a>(&'a self, recorded: &'a str) -> &'a str {
        match self {
            Self::Copy => "",
            Self::Successor { of } if recorded.is_empty() => of,
            // The old group was itself promoted.
            Self::Successor { .. } => recorded,
        }
    }
}

/// The names of the services or listeners that start with their member.
fn self_starting(catalog: &Catalog, kind: ObjectType) -> BTreeSet<String> {
    catalog
        .objects()
        .filter(|object| object.kind == kind && kind.default_object() != Some(&object.name))
        .filter(|object| object.attrs.text(Attr::Control) != "MANUAL")
        .map(|object| object.name.clone())
        .collect()
}
