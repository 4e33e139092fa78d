//! Browse marks, with which a dispatcher skips the messages that it or a cooperating dispatcher has already handed on.

use std::time::Duration;

use cfstruct::{Header, Marked, Marker, Marking};
use mqsc::Attr;
use mqwire::{GetOptions, OpenOptions, Reason};
use qstore::{Fault, MqError, Queue};

use super::Connection;
use super::get_request::{OWN_MARKS, SHARED_MARKS, UNMARKING};
use super::handle::Handle;
use crate::route::require;

impl Handle {
    pub fn check_marking(&self, options: GetOptions) -> Result<(), MqError> {
        let may = !options.intersects(SHARED_MARKS) || self.options.contains(OpenOptions::CO_OP);
        require(may, Reason::OPTIONS_ERROR, "the queue was not opened for cooperative browsing")
    }

    /// The handle whose marks a get with UNMARKED_BROWSE_MSG skips, and whether it skips cooperative marks too.
    pub fn avoided_marks(&self, options: GetOptions) -> Option<Marker> {
        let open = self.open.as_ref().filter(|_| options.contains(GetOptions::UNMARKED_BROWSE_MSG))?;
        Some(Marker { handle: open.number(), cooperates: self.options.contains(OpenOptions::CO_OP) })
    }
}

impl Connection {
    /// Marks or unmarks a message that has just been browsed. Returns false if another handle has marked or taken it
    /// first, so that the browse must search again.
    pub(super) async fn mark(
        &self,
        hobj: i32,
        options: GetOptions,
        queue: &Queue,
        header: &Header,
    ) -> Result<bool, Fault> {
        if !options.intersects(OWN_MARKS | SHARED_MARKS) {
            return Ok(true);
        }
        let Some(open) = &self.handle(hobj)?.open else { return Ok(true) };
        let change = |pair: GetOptions| options.intersects(pair).then(|| !options.intersects(pair & UNMARKING));
        // MARKINT(NOLIMIT) is negative, and so becomes `None`.
        let life = u64::try_from(self.store.catalog().qmgr(self.member.name()).attrs.int(Attr::Markint)).ok();
        let marking =
            Marking { own: change(OWN_MARKS), shared: change(SHARED_MARKS), life: life.map(Duration::from_millis) };
        let structure = self.store.structure(&queue.structure_ref).await?;
        match structure.mark(header, open.number(), marking, self.store.next_serial()).await? {
            Marked::Gone | Marked::Taken if options.contains(GetOptions::UNMARKED_BROWSE_MSG) => Ok(false),
            Marked::Done | Marked::Gone => Ok(true),
            Marked::Taken => Err(MqError::new(Reason::MSG_MARKED_BROWSE_CO_OP, "it is marked already").into()),
            Marked::Crowded => {
                Err(MqError::new(Reason::RESOURCE_PROBLEM, "too many of the queue's handles mark messages").into())
            }
        }
    }
}
