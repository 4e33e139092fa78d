//! Describes a connection and its handles, for the DISPLAY commands.

use mqsc::{Disposition, ObjectType};

use super::Connection;
use super::handle::is_exclusive;
use crate::member::activity::OpenObject;

impl Connection {
    /// The user that the connection runs as.
    pub fn user_name(&self) -> &str {
        &self.principal.user
    }

    /// Describes the object behind a handle that has just been opened with `od`.
    pub fn describe(&self, hobj: i32, od: &mqwire::Od) -> Option<OpenObject> {
        use mqwire::constants::object_type::{NAMELIST, PROCESS};
        let (handle, catalog) = (self.handles.get(&hobj)?, self.store.catalog());
        let (options, publisher) = (handle.options, handle.publisher.clone());
        if let Some(subscription) = handle.subscription() {
            let (name, disposition) = (subscription.record.name.clone(), Disposition::Shared);
            return Some(OpenObject {
                kind: ObjectType::Sub,
                name,
                disposition,
                options,
                is_exclusive: false,
                publisher,
            });
        }
        let Ok(path) = self.path(&catalog, handle) else {
            let (kind, name) = match od.object_type {
                NAMELIST => (ObjectType::NameList, od.object_name.as_str()),
                PROCESS => (ObjectType::Process, od.object_name.as_str()),
                _ => (ObjectType::QMgr, self.member.name()),
            };
            let disposition =
                catalog.live(self.member.name(), kind, name).next().map_or(Disposition::Qmgr, |it| it.disposition);
            return Some(OpenObject {
                kind,
                name: name.to_owned(),
                disposition,
                options,
                is_exclusive: false,
                publisher,
            });
        };
        let (base, is_exclusive) = (&path.base, is_exclusive(options, &path.base));
        Some(OpenObject {
            kind: base.kind,
            name: base.name.clone(),
            disposition: base.disposition,
            options,
            is_exclusive,
            publisher,
        })
    }
}
