//! The fast path for a run: similar puts or gets under syncpoint that a client has pipelined.
//!
//! The results are the same as if the calls were made one by one. A call that needs more takes the usual path.

use std::sync::atomic::Ordering;

use mqwire::constants::{EXPIRY_UNLIMITED, format, priority};
use mqwire::protocol::Put;
use mqwire::{GetOptions, PutOptions};
use qstore::{Fault, PrefetchOutcome, Prefetched, Queue};

use super::find::search_for;
use super::get_request::{Mode, no_message};
use super::groups::GroupPosition;
use super::present::present;
use super::{Connection, GetRequest, Got};
use crate::route::{Path, Putter, QueueEvent, deliver, raise_if_due};

impl Connection {
    /// Does the puts in order, until one fails or needs the usual path. Returns how many were done.
    pub async fn put_run(&mut self, hobj: i32, puts: Vec<&mut Put>) -> usize {
        let (store, catalog) = (self.store.clone(), self.store.catalog());
        let handle = self.handle(hobj).ok().filter(|handle| handle.groups.put == GroupPosition::default());
        let paths = handle.and_then(|handle| self.paths(&catalog, handle).ok()).unwrap_or_default();
        let ([path], Ok(room)) = (&paths[..], self.unit_room(&catalog)) else { return 0 };
        if path.queue.is_none() {
            return 0;
        }
        let putter = Putter::Application(&self.principal);
        let deliveries = puts.into_iter().take(room).take_while(|put| is_usual(put)).map_while(|put| {
            self.prepare_put(hobj, &mut put.md, &put.pmo, put.data.len()).ok()?;
            self.admit_put(&catalog, &paths, putter, &put.md, &put.pmo, &put.data).ok()
        });
        let deliveries: Vec<_> = deliveries.collect();
        let outcome = deliver(&store, Some(&mut self.unit), &paths, &deliveries).await;
        let done = outcome.map_or_else(|refused| refused.accepted, |()| deliveries.len());
        self.member.puts.fetch_add(done as u64, Ordering::Relaxed);
        done
    }

    /// Serves a get from the messages found for its run, or gives `None` if it must take the usual path.
    ///
    /// `finds` is kept only if the get ends as the run expected. Otherwise its message may be back on the queue, and
    /// the remaining finds would overtake it.
    pub(super) async fn get_in_run(
        &mut self,
        hobj: i32,
        request: &GetRequest,
        (queue, path): (&Queue, &Path),
        mut finds: Prefetched,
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
            PrefetchOutcome::Message(found) => *found,
            PrefetchOutcome::Miss => {
                self.finds = finds;
                return Err(no_message(Mode::Take).into());
            }
            PrefetchOutcome::Unknown => return Ok(None),
        };
        let mut got = present(&found.message, request, path, &self.store.memory)?;
        if got.is_refused() {
            return Ok(None);
        }
        self.take(hobj, request, found, &mut got).await?;
        raise_if_due(&self.store, queue, QueueEvent::Low).await;
        self.finds = finds;
        Ok(Some(got))
    }
}

/// Whether a put suits the fast path: under syncpoint, of a plain entry, and with no warning, group or report.
fn is_usual(Put { md, pmo, .. }: &Put) -> bool {
    pmo.options & (PutOptions::SYNCPOINT | PutOptions::LOGICAL_ORDER) == PutOptions::SYNCPOINT
        && pmo.delivery_delay_ms <= 0
        && (md.msg_flags, md.report, md.expiry) == (0, 0, EXPIRY_UNLIMITED)
        && md.priority <= priority::MAX
        && md.format != format::MD_EXTENSION
}
