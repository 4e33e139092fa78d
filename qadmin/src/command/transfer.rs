//! MOVE QLOCAL.

use std::sync::Arc;

use cfstruct::OpenMode;
use mqsc::{Attr, Disposition, Message, ObjectType, Reply, Scope, Selection, Target};
use qcatalog::Object;
use qstore::{Binding, retrying, status};

use super::failure::{Failure, label};
use super::locate;
use super::strictness::CommandDefaults;
use qmgr::front::mca;
use qmgr::member::Member;
use qmgr::route::move_some;

pub(super) async fn move_messages(
    member: &Arc<Member>,
    scope: &Scope,
    from: &Target,
    to: &str,
    adds: bool,
    reply: &mut Reply,
) -> Result<(), Failure> {
    let defaults = CommandDefaults::of(member).within(scope);
    let source = locate::find(&member.catalog(), member.name(), from, defaults.message_search())?;
    let target = find_target(member, &source, to)?;
    for &attr in defaults.kept_by_move() {
        if source.attrs.get(attr) != target.attrs.get(attr) {
            return Err(Failure::not_allowed(format!("{} and {} differ in {attr}", label(&source), label(&target))));
        }
    }
    let (count, present) = (idle_depth(member, &source).await?, idle_depth(member, &target).await?);
    if present > 0 && !adds {
        let text = format!("{} HAS MESSAGES ASSOCIATED WITH IT", label(&target));
        return Err(Failure::new(Message::HasMessages, text).hint("TYPE(ADD) puts the messages after them"));
    }
    let room = target.attrs.int(Attr::Maxdepth).unsigned_abs();
    if count + present > room {
        let text = format!("{} has MAXDEPTH({room}), and would hold {}", label(&target), count + present);
        return Err(Failure::new(Message::Limit, text));
    }

    let (store, route) = (&member.store, [Binding::to(source.clone()), Binding::to(target.clone())]);
    // Open exclusively, or other getters would take messages out of order.
    let mode = OpenMode { input: true, exclusive: true, ..OpenMode::default() };
    let open = retrying!(store, store.open_handle(&store.queue(&store.catalog(), &route[0])?, mode).await);
    let open = open.map_err(|error| Failure::on(&source, error))?;
    let mut outcome = mca::require_no_doubt(store, &source).await.map_err(|error| Failure::on(&source, error));
    let mut moved = 0;
    while moved < count && outcome.is_ok() {
        match retrying!(store, move_some(store, &route, count - moved).await) {
            Ok(0) => break,
            Ok(more) => moved += more,
            Err(error) => outcome = Err(Failure::from(error).hint("The rest are where they were")),
        }
    }
    store.structures.close(open).await;
    reply.say(Message::Note, format!("{}: messages moved to {}: {moved}", label(&source), label(&target)));
    outcome
}

/// Finds the TOQLOCAL queue. The source's own name means the queue of that name with the other disposition.
fn find_target(member: &Member, source: &Object, name: &str) -> Result<Arc<Object>, Failure> {
    let other = if source.disposition.is_private() { Selection::Only(Disposition::Shared) } else { Selection::Private };
    let target = Target { kind: ObjectType::QLocal, name: name.to_owned(), disposition: None };
    if name != source.name {
        return locate::find(&member.catalog(), member.name(), &target, Selection::Live);
    }
    let itself = |_| Failure::not_allowed(format!("{} cannot be moved to itself", label(source)));
    locate::find(&member.catalog(), member.name(), &target, other).map_err(itself)
}

async fn idle_depth(member: &Member, queue: &Object) -> Result<u64, Failure> {
    let status = status::of_queue(&member.store, queue).await?;
    if status.handles + status.uncommitted_puts + status.uncommitted_gets == 0 {
        return Ok(status.depth);
    }
    let hint = format!("DISPLAY QSTATUS('{}') TYPE(HANDLE) CMDSCOPE(*) shows who has it open", queue.name);
    Err(Failure::new(Message::InUse, format!("{} IS CURRENTLY IN USE", label(queue))).hint(hint))
}
