//! Which message a get returns.

use std::sync::Arc;

use cfstruct::{EntryId, Header, Search};
use mqwire::GetOptions;
use qstore::{Fault, Found, GetBatch, Message, MqError, Queue, Store, Wanted};

use super::connection::unknown_handle;
use super::get_request::{Mode, no_message};
use super::handle::Handle;
use super::present::present;
use super::selection::{self, Selection};
use super::{Connection, GetRequest, Got, logical};
use crate::route::Path;

impl Connection {
    /// Finds the message for a get. It is locked if the get takes or locks it, unless this unit of work put it.
    pub(super) async fn find(
        &mut self,
        hobj: i32,
        mode: Mode,
        request: &GetRequest,
        (queue, path): (&Queue, &Path),
        batch: &mut GetBatch,
    ) -> Result<(Found, Got), Fault> {
        let (store, wakeup) = (self.store.clone(), self.wakeup.clone());
        let (handle, unit) = (self.handles.get_mut(&hobj).ok_or_else(|| unknown_handle(hobj))?, &self.unit);
        let mut search = search_for(handle, mode, request)?;
        if let Some(selection) = &mut handle.selection {
            selection.narrow(&mut search);
            selection.set_deadline(request.deadline);
        }
        handle.locked.take_if(|locked| locked.hold.as_ref().is_none_or(|hold| hold.is_lost()));
        if let Some(Found { message, hold }) = &handle.locked
            && comes_first(&message.header, &store, queue, &search, handle.selection.as_deref_mut()).await?
        {
            let got = present(message, request, path, &self.store.memory)?;
            if let Some(hold) = hold.as_ref().filter(|_| mode.takes() && !got.is_refused()) {
                hold.set_browsed(false).await;
            }
            // A get that fails with TRUNCATED_MSG_FAILED leaves the message locked to the handle.
            let unheld = Found { message: message.clone(), hold: None };
            return Ok((handle.locked.take_if(|_| !got.is_refused()).unwrap_or(unheld), got));
        }
        if let Some(waiter) = handle.waiter.take() {
            waiter.consume();
        }
        if search.waiting {
            let selects = handle.selection.is_some()
                || search.entry.is_some()
                || !search.group.is_open()
                || !request.msg_id.is_none();
            let wanted = match search.correl_id {
                id if id != [0; 24] => Wanted::Correlated(id),
                _ if selects || !mode.takes() => Wanted::Some,
                _ => Wanted::Any,
            };
            handle.waiter = Some(store.wait_on(queue.list.id, wanted, wakeup));
        }
        let mut next = search.clone();
        loop {
            let mut alone = GetBatch::default();
            let batch = if next.entry == search.entry { &mut *batch } else { &mut alone };
            let found = selection::get(&store, queue, &next, handle.selection.as_deref_mut(), batch).await?;
            if request.is_in_unit(true) && unit.has_put_to(queue) && (found.is_some() || next.entry == search.entry) {
                let before = found.as_ref().map(|found| found.message.header.order());
                let takes = |message: &Message| {
                    request.is_in_unit(message.header.persistent)
                        && handle.selection.as_mut().is_none_or(|it| it.matches(message))
                };
                if let Some(message) = unit.first_put(queue, &search, before, takes).await? {
                    if let Some(later) = found {
                        later.release().await;
                    }
                    let got = present(&message, request, path, &self.store.memory)?;
                    return Ok((Found { message, hold: None }, got));
                }
            }
            let Some(found) = found else {
                if next.entry != search.entry {
                    next = search.clone();
                    continue;
                }
                if handle.next_in_group(mode, request).is_some()
                    && (!request.msg_id.is_none() || !request.correl_id.is_none())
                    && store
                        .get(queue, &Search { group: search.group, ..Search::default() }, &mut GetBatch::default())
                        .await?
                        .is_some_and(|next| !search.allows_ids(&next.message.header))
                {
                    return Err(logical::not_next().into());
                }
                if mode.browses() {
                    handle.unlock().await;
                }
                return Err(no_message(mode).into());
            };
            let got = present(&found.message, request, path, &self.store.memory)?;
            if found.hold.is_some() || search.lock_below == 0 || got.is_refused() {
                return Ok((found, got));
            }
            // Too long as stored, it was not locked, but it fits as presented. Lock it now, unless another get has.
            next = Search { entry: Some(found.message.header.id), lock_below: u64::from(u32::MAX), ..search.clone() };
        }
    }
}

/// Whether the message that the handle has locked is the first match. The structure's own search skips locked messages.
async fn comes_first(
    locked: &Header,
    store: &Arc<Store>,
    queue: &Queue,
    search: &Search,
    selection: Option<&mut Selection>,
) -> Result<bool, Fault> {
    if search.after.is_some() || !search.allows(locked) {
        return Ok(false);
    }
    if search.entry.is_some() {
        return Ok(true);
    }
    let look = Search { lock_below: 0, waiting: false, ..search.clone() };
    let rival = selection::get(store, queue, &look, selection, &mut GetBatch::default()).await?;
    Ok(rival.is_none_or(|rival| locked.order() < rival.message.header.order()))
}

fn search_for(handle: &Handle, mode: Mode, request: &GetRequest) -> Result<Search, MqError> {
    let options = request.options;
    let lock_below = match mode.takes() || options.contains(GetOptions::LOCK) {
        true if options.contains(GetOptions::ACCEPT_TRUNCATED_MSG) => u64::from(u32::MAX),
        true => request.buffer_length.min(u32::MAX as usize) as u64 + 1,
        false => 0,
    };
    let unmarked_for = handle.avoided_marks(options);
    if mode.is_under_cursor() {
        let cursor = handle.cursor.as_ref().ok_or_else(|| no_message(mode))?;
        return Ok(Search { entry: Some(cursor.entry), unmarked_for, lock_below, ..Search::default() });
    }
    let follows_cursor = mode == Mode::BrowseNext && handle.next_in_group(mode, request).is_none();
    Ok(Search {
        entry: (!request.token.is_none()).then(|| EntryId(request.token.message())),
        msg_id: request.msg_id.0,
        correl_id: request.correl_id.0,
        group: handle.group_search(mode, request)?,
        unmarked_for,
        after: handle.cursor.as_ref().filter(|_| follows_cursor).map(|cursor| cursor.order.clone()),
        lock_below,
        waiting: options.contains(GetOptions::WAIT),
    })
}
