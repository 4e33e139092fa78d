//! DISPLAY USAGE TYPE(PAGESET): page sets, then buffer pools.

use mqsc::{Attr, Message, Reply};
use qstore::status::StructureState;

use super::display::state_keyword;
use super::figures;
use crate::page_set_usage;
use crate::page_set_usage::{BufferPoolUsage, PageSetUsage};
use qmgr::member::Member;

/// Reports on one page set and its buffer pool, or on all.
pub(super) async fn usage(member: &Member, wanted: Option<i64>, reply: &mut Reply) {
    let mut page_sets = page_set_usage::page_sets(member).await;
    let mut pools = page_set_usage::buffer_pools(member, &page_sets);
    if let Some(wanted) = wanted {
        let known: Vec<_> = page_sets.iter().map(|page_set| page_set.number.to_string()).collect();
        page_sets.retain(|page_set| i64::from(page_set.number) == wanted);
        let Some(page_set) = page_sets.first() else {
            return reply
                .say(Message::NoneFound, format!("NO PSID({wanted}) FOUND: there is only {}", known.join(", ")));
        };
        pools.retain(|pool| pool.number == page_set.settings.pool);
    }
    reply.say(Message::PageSetUsage, "Page set usage ...");
    let heading = [
        "Page set",
        "Buffer pool",
        "Total pages",
        "Unused pages",
        "Persistent",
        "NonPersist",
        "Expansion",
        "Count",
        "Messages",
        "On disk KB",
        "Status",
    ];
    reply.table(heading, page_sets.iter().map(page_set_row).collect());
    reply.report("End of page set report");
    reply.say(Message::BufferPoolUsage, "Buffer pool attributes ...");
    let heading = ["Buffer pool", "Buffers", "Free buffers", "Free %", "Page class", "Location"];
    reply.table(heading, pools.iter().map(pool_row).collect());
    reply.report("End of buffer pool attributes");
    for row in page_sets.iter().map(figures::page_set).chain(pools.iter().map(figures::pool)) {
        reply.figures(row);
    }
    for problem in page_sets.iter().filter_map(|page_set| page_set.status.problem.as_ref()) {
        reply.say(Message::Warning, problem);
    }
}

fn page_set_row(usage: &PageSetUsage) -> [String; 11] {
    [
        usage.number.to_string(),
        usage.settings.pool.to_string(),
        usage.total_pages.to_string(),
        usage.unused_pages().to_string(),
        usage.persistent_pages.to_string(),
        usage.other_pages.to_string(),
        usage.settings.expansion.clone(),
        usage.expansions.to_string(),
        usage.status.entries.to_string(),
        usage.status.offloaded_bytes.div_ceil(1024).to_string(),
        match usage.status.state {
            StructureState::NotAllocated => "UNUSED".to_owned(),
            state => state_keyword(state).to_owned(),
        },
    ]
}

fn pool_row(pool: &BufferPoolUsage) -> [String; 6] {
    [
        pool.number.to_string(),
        pool.buffers.to_string(),
        pool.free_buffers().to_string(),
        pool.free_percent().to_string(),
        pool.attrs.text(Attr::Pageclas).to_owned(),
        pool.attrs.text(Attr::Location).to_owned(),
    ]
}
