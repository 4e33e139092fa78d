//! The quicker way for like puts or gets under syncpoint that a client has sent together.
//!
//! It gives the results that the calls would have had one by one, and leaves to them any that needs more.

use std::sync::atomic::Ordering;

use mqwire::constants::{EXPIRY_UNLIMITED, format, priority};
use mqwire::protocol::Put;
use mqwire::{GetOptions, PutOptions};
use qstore::{Fault, Find, Finds, Queue};

use super::find::search_for;
use super::get::no_message;
use super::get_options::Mode;
use super::groups::Progress;
use super::present::present;
use super::{Connection, GetRequest, Got};
use crate::route::{Path, QueueEvent, deliver_run};

impl Connection {
    /// Does puts in order, until one fails or needs more than the usual. Returns how many it has done.
    pub async fn put_run(&mut self, hobj: i32, puts: Vec<&mut Put>) -> usize {
        let (store, catalog) = (self.store.clone(), self.store.catalog());
        let handle = self.handle(hobj).ok().filter(|handle| handle.groups.put == Progress::default());
        let Some(path) = handle.and_then(|handle| self.path(&catalog, handle).ok()) else { return 0 };
        let (Some(queue), Ok(room)) = (&path.queue, self.unit_room(&catalog)) else { return 0 };
        let deliveries = puts.into_iter().take(room).take_while(|put| is_usual(put)).map_while(|put| {
            self.prepare_put(hobj, &mut put.md, &put.pmo, put.data.len()).ok()?;
            self.admit_put(&catalog, &path, &put.md, &put.pmo, &put.data).ok()
        });
        let deliveries = deliveries.collect();
        let done = deliver_run(&store, &mut self.unit, queue, deliveries).await;
        self.member.puts.fetch_add(done as u64, Ordering::Relaxed);
        done
    }

    /// Does a get with what its run has found, or gives `None` if it has to look for itself.
    ///
    /// `finds` is kept only if the get ends as the run foresaw. Otherwise its message may be back on the queue, and
    /// would be overtaken by the rest.
    pub(super) async fn get_in_run(
        &mut self,
        hobj: i32,
        request: &GetRequest,
        (queue, path): (&Queue, &Path),
        mut finds: Finds,
    ) -> Result<Option<Got>, Fault> {
        let handle = self.handle(hobj)?;
        let is_usual = request.options & (GetOptions::SYNCPOINT | GetOptions::WAIT) == GetOptions::SYNCPOINT
            && !request.is_logical()
            && handle.selection.is_none()
            && handle.locked.is_none()
            && !self.unit.has_put_to(queue);
        if !is_usual {
            return Ok(None);
        }
        if finds.is_empty() && request.run > 1 {
            let search = search_for(handle, Mode::Take, request)?;
            let gets = request.run.min(self.unit_room(&self.store.catalog())?);
            finds = self.store.find_run(queue, &search, gets).await?;
        }
        let found = match finds.next().await? {
            Find::Message(found) => *found,
            Find::Miss => {
                self.finds = finds;
                return Err(no_message(Mode::Take).into());
            }
            Find::Unknown => return Ok(None),
        };
        let mut got = present(&found.message, request, path, &self.store.memory)?;
        if got.is_refused() {
            return Ok(None);
        }
        self.take(hobj, request, found, &mut got).await?;
        QueueEvent::Low.check(&self.store, queue).await;
        self.finds = finds;
        Ok(Some(got))
    }
}

/// Whether a put is under syncpoint and for a plain entry, and can give no warning, move no group on and cause no other put.
fn is_usual(Put { md, pmo, .. }: &Put) -> bool {
    pmo.options & (PutOptions::SYNCPOINT | PutOptions::LOGICAL_ORDER) == PutOptions::SYNCPOINT
        && pmo.delivery_delay_ms <= 0
        && (md.msg_flags, md.report, md.expiry) == (0, 0, EXPIRY_UNLIMITED)
        && md.priority <= priority::MAX
        && md.format != format::MD_EXTENSION
}
