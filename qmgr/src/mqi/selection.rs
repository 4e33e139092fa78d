//! The selector that a handle was opened with.

use std::sync::Arc;

use cfstruct::Search;
use mqselect::{MAX_PROPERTY_BYTES, Selector};
use mqwire::constants::object_type;
use mqwire::{Od, Reason};
use qstore::{Fault, Filter, Found, GetBatch, Message, MqError, Queue, Scan, ScanCache, Store, Verdict, now_ms};

use crate::route::{descriptor, require};

/// The minimum read from a data set to find a message's properties. It is nearly always enough.
const FIRST_READ_BYTES: usize = 4096;

/// A message selector, and how far it has scanned its queue.
pub(crate) struct Selection {
    selector: Selector,
    scan: Scan,
}

impl Selection {
    /// The selection that an open asks for, if any.
    pub fn of(od: &Od, cache: &ScanCache) -> Result<Option<Box<Self>>, MqError> {
        let selector = Selector::parse(&od.selection_string).map_err(|error| {
            // Log the details, since the application gets only the reason code.
            let start: String = od.selection_string.chars().take(200).collect();
            tracing::warn!("refused the selector {start:?} on {:?}: {error}", od.object_name);
            MqError::new(Reason::SELECTOR_SYNTAX_ERROR, error.to_string())
        })?;
        let fits = selector.is_none() || od.object_type == object_type::Q;
        require(fits, Reason::SELECTOR_INVALID_FOR_TYPE, "only a queue takes a selector")?;
        Ok(selector.map(|selector| Box::new(Self { selector, scan: Scan::sharing(cache, &od.selection_string) })))
    }

    /// Says when the next get's wait ends.
    pub fn set_deadline(&mut self, deadline: Option<tokio::time::Instant>) {
        self.scan.deadline = deadline;
    }

    /// Whether the selector matches a message whose whole body is in memory.
    pub fn matches(&mut self, message: &Message) -> bool {
        BySelector(&mut self.selector).evaluate(message) == Verdict::Take
    }

    /// Copies a MsgId or CorrelId that the selector requires into `search`, if it has none, so that an index is used.
    pub fn narrow(&self, search: &mut Search) {
        let pins = [self.selector.msg_id().map(|id| id.0), self.selector.correl_id().map(|id| id.0)];
        for (wanted, pinned) in [&mut search.msg_id, &mut search.correl_id].into_iter().zip(pins) {
            if *wanted == [0; 24] {
                *wanted = pinned.unwrap_or_default();
            }
        }
    }
}

/// The first message that matches `search`, and `selection` if there is one.
pub(crate) async fn get(
    store: &Arc<Store>,
    queue: &Queue,
    search: &Search,
    selection: Option<&mut Selection>,
    batch: &mut GetBatch,
) -> Result<Option<Found>, Fault> {
    match selection {
        // Use a throwaway scan within one group, so that the handle's scan keeps its position for the other groups.
        Some(Selection { selector, .. }) if search.group.group_id.is_some() && search.group.sequence.is_some() => {
            store.get_filtered(queue, search, &mut Scan::default(), &mut BySelector(selector)).await
        }
        Some(Selection { selector, scan }) => store.get_filtered(queue, search, scan, &mut BySelector(selector)).await,
        None => store.get(queue, search, batch).await,
    }
}

/// Takes the messages whose properties a selector matches.
struct BySelector<'a>(&'a mut Selector);

impl Filter for BySelector<'_> {
    fn evaluate(&mut self, message: &Message) -> Verdict {
        let Some(md) = descriptor::to_md(message, now_ms()) else { return Verdict::Skip };
        let body = &message.body;
        let matches = if body.len() < message.header.length as usize {
            self.0.matches_start(&md, body)
        } else {
            Some(self.0.matches(&md, body))
        };
        match matches {
            Some(true) => Verdict::Take,
            Some(false) => Verdict::Skip,
            None => Verdict::NeedsBody(FIRST_READ_BYTES.max(8 * body.len()).min(MAX_PROPERTY_BYTES)),
        }
    }
}
