//! The commands for shared message data sets, and for each member's connections to them.

use std::sync::Arc;

use db2shim::{DataSetRow, MemberRow};
use mqsc::{Attr, Attrs, DataSetChange, Message, Pattern, Query, Reply, Row, Subject, Value};
use qstore::status::StructureState;
use qstore::{Store, StructureRef, View, status};

use super::failure::{Failure, not_found};
use super::locate::{allocated, find_structure};
use super::rows::{set_moment, show_rows};
use qmgr::member::Member;

/// Whether commands apply to a structure's data sets. It may still have some after OFFLOAD(SMDS) is turned off.
fn has_data_sets(view: &View, structure_ref: &StructureRef) -> bool {
    structure_ref.is_level_5() && structure_ref.attrs().text(Attr::Offload) == "SMDS"
        || view.records.data_sets.iter().any(|row| row.structure == structure_ref.id())
}

/// A structure's data sets, by their owners' names.
fn data_sets<'a>(view: &'a View, structure_ref: &StructureRef) -> Vec<(&'a str, DataSetRow)> {
    let structure = structure_ref.id();
    let of = |member: &'a MemberRow| {
        let row = view.records.data_set(structure, member.number).cloned();
        (member.name.as_str(), row.unwrap_or(DataSetRow { structure, owner: member.number, ..DataSetRow::default() }))
    };
    let mut all: Vec<_> =
        view.records.current_members().filter(|_| has_data_sets(view, structure_ref)).map(of).collect();
    all.sort_by_key(|(name, _)| *name);
    all
}

fn find_with_data_sets(view: &View, structure: &str) -> Result<StructureRef, Failure> {
    let structure_ref = find_structure(view, structure)?;
    if !has_data_sets(view, &structure_ref) {
        let text = format!("CFSTRUCT ({structure}) VALUE INVALID: data sets need CFLEVEL(5) and OFFLOAD(SMDS)");
        return Err(Failure::new(Message::BadValue, text));
    }
    Ok(structure_ref)
}

/// ALTER and RESET SMDS, and START and STOP SMDSCONN for member `on`.
pub(super) async fn change(
    store: &Arc<Store>,
    on: &str,
    owner: &Pattern,
    structure: &str,
    change: DataSetChange,
    reply: &mut Reply,
) -> Result<(), Failure> {
    let mut transaction = store.change().await?;
    // Read under the definitions lock, so that no other command's change is overwritten.
    let view = store.refresh().await?;
    let structure_ref = find_with_data_sets(&view, structure)?;
    let named = data_sets(&view, &structure_ref).into_iter().filter(|(name, _)| owner.matches(name));
    let rows: Vec<_> = named.map(|(_, row)| changed(row, on, change)).collect();
    if rows.is_empty() {
        let hint = "A data set has the name of the member that owns it, or * for all";
        return Err(not_found(format!("SMDS ({})", owner.0)).hint(hint));
    }
    if let DataSetChange::Reset { failed: Some(failed), .. } = change {
        set_failed(store, &view, &structure_ref, &rows, failed, reply).await?;
    }
    for row in &rows {
        transaction.set_data_set(row).await?;
    }
    transaction.commit().await?;
    if let DataSetChange::Alter { buffers: Some(Some(_)), .. } = change {
        reply.say(Message::Recorded, "DSBUFS: recorded, with no effect: the operating system buffers data sets");
    }
    Ok(())
}

fn changed(mut row: DataSetRow, on: &str, change: DataSetChange) -> DataSetRow {
    match change {
        DataSetChange::Alter { buffers, expands } => {
            (row.buffers, row.expands) = (buffers.unwrap_or(row.buffers), expands.unwrap_or(row.expands));
        }
        DataSetChange::Reset { disabled, .. } => row.disabled = disabled.unwrap_or(row.disabled),
        DataSetChange::Start | DataSetChange::Stop => {
            row.stopped.retain(|member| member != on);
            row.stopped.extend((change == DataSetChange::Stop).then(|| on.to_owned()));
        }
    }
    row
}

async fn set_failed(
    store: &Store,
    view: &View,
    structure_ref: &StructureRef,
    rows: &[DataSetRow],
    failed: bool,
    reply: &mut Reply,
) -> Result<(), Failure> {
    let structure = allocated(view, structure_ref)?;
    if failed && !structure.active {
        return Err(Failure::new(Message::AlreadyFailed, format!("The whole of {structure_ref} has already failed")));
    }
    for row in rows {
        if failed {
            let why = "RESET SMDS STATUS(FAILED) was given";
            store.fail_data_set(structure.id, structure.generation, row.owner, why).await?;
        } else {
            store.restore_data_set(structure.id, row.owner).await?;
        }
    }
    if failed && structure_ref.waits_for_operator() {
        reply.say(Message::Note, format!("It stays FAILED until {}", structure_ref.recover_command(&view.records)));
    } else if failed {
        let text = format!("The whole of {structure_ref} is being rebuilt, without its non-persistent messages");
        reply.say(Message::Note, text);
    }
    Ok(())
}

/// DISPLAY SMDS, and DISPLAY SMDSCONN for member `on`.
pub(super) async fn display(member: &Member, on: &str, query: &Query, reply: &mut Reply) -> Result<(), Failure> {
    let (view, subject) = (member.store.latest_view().await, query.subjects[0]);
    let structure = match query.filters.first().map(|filter| &filter.value) {
        Some(Value::Text(name)) => name.as_str(),
        _ => "",
    };
    let structure_ref = find_with_data_sets(&view, structure)?;
    let in_use = view.records.structure(structure_ref.id()).is_some_and(|row| row.active);
    let row = |(name, row): (&str, DataSetRow)| {
        let attrs = if subject == Subject::DataSet { settings(&row) } else { connection(&row, name, on, in_use) };
        Row { subject, name: name.to_owned(), attrs: attrs.with(Attr::Cfstruct, structure) }
    };
    let mut rows: Vec<_> = data_sets(&view, &structure_ref).into_iter().map(row).collect();
    rows.retain(|row| query.name.matches(&row.name) && query.accepts(row));
    show_rows(query, &rows, if subject == Subject::DataSet { "SMDS" } else { "SMDSCONN" }, reply);
    if let Some(outage) = member.store.db2_outage() {
        reply.say(Message::Warning, format!("This is as the member last saw it: {outage}"));
    }
    Ok(())
}

fn settings(row: &DataSetRow) -> Attrs {
    let expands = row.expands.map_or("DEFAULT", |expands| if expands { "YES" } else { "NO" });
    Attrs::default().with(Attr::Dsbufs, row.buffers.unwrap_or(0)).with(Attr::Dsexpand, expands)
}

fn connection(row: &DataSetRow, owner: &str, on: &str, in_use: bool) -> Attrs {
    let (status, availability) = match row {
        _ if row.stopped.iter().any(|member| member == on) => ("CLOSED", "STOPPED"),
        DataSetRow { disabled: true, .. } => ("NOTENABLED", "NORMAL"),
        DataSetRow { failed_at: Some(_), .. } => ("DATAFAIL", "ERROR"),
        _ => (if in_use { "OPEN" } else { "CLOSED" }, "NORMAL"),
    };
    let mode = match status {
        "OPEN" if owner == on => "UPDATE",
        "OPEN" => "READONLY",
        _ => "NONE",
    };
    let attrs = Attrs::default().with(Attr::Status, status).with(Attr::Avail, availability);
    attrs.with(Attr::Openmode, mode).with(Attr::Expandst, "NORMAL")
}

/// The rows of DISPLAY CFSTATUS TYPE(SMDS) for one structure, and what is wrong with any of its data sets.
pub(super) async fn statuses(
    member: &Member,
    structure_ref: &StructureRef,
    state: StructureState,
) -> (Vec<Attrs>, Vec<String>) {
    let usage =
        if state == StructureState::Active { status::data_sets(&member.store, structure_ref).await.ok() } else { None };
    let (view, mut problems) = (member.store.latest_view().await, Vec::new());
    let status = |(name, row): (&str, DataSetRow)| {
        let status = match (state, &usage) {
            (StructureState::NotAllocated, _) => "NOTFOUND",
            (StructureState::InRecovery, _) => "INRECOVER",
            _ if row.failed_at.is_some() => "FAILED",
            (_, Some(usage)) if usage.get(&row.owner).is_some_and(|usage| usage.messages > 0) => "ACTIVE",
            (_, Some(_)) => "EMPTY",
            (_, None) => "UNKNOWN",
        };
        if row.failed_at.is_some() {
            problems.push(format!("{} has failed: {}", view.data_set_name(row.structure, row.owner), row.problem));
        }
        let mut attrs = Attrs::default().with(Attr::Type, "SMDS").with(Attr::Smds, name).with(Attr::Status, status);
        attrs.set(Attr::Access, if row.disabled { "DISABLED" } else { "ENABLED" });
        set_moment(&mut attrs, [Attr::Faildate, Attr::Failtime], row.failed_at);
        set_moment(&mut attrs, [Attr::Rcvdate, Attr::Rcvtime], row.recovered_at);
        attrs
    };
    (data_sets(&view, structure_ref).into_iter().map(status).collect(), problems)
}
