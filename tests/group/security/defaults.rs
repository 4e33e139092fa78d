//! What a user with little or no authority can't do in a group as it comes.

use qclient::constants::selector;
use qclient::{Connection, Connector, Error, Md, Od, OpenOptions, Pmo, PutOptions, Reason, XaCode, XaFlags, Xid};

use super::{PASSWORD, add_user, as_operator, client, reason, run};
use crate::harness::{Group, assert_contains};

const COMMAND_QUEUE: &str = "SYSTEM.COMMAND.INPUT";
const REPLY_MODEL: &str = "SYSTEM.COMMAND.REPLY.MODEL";
const REFUSED: Reason = Reason::NOT_AUTHORIZED;

async fn connect(group: &Group, member: &str, user: &str) -> Connection {
    Connector::new([group.address(member)]).credentials(user, PASSWORD).connect().await.unwrap()
}

/// Adds a user who may connect, and no more.
async fn admit(group: &Group, user: &str) {
    add_user(group, user, &[]).await;
    run(group, &format!("SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('{user}') AUTHADD(CONNECT)")).await;
}

async fn start() -> Group {
    let group = Group::builder().members(2).env("MQ_APP_PASSWORD", PASSWORD).start().await;
    admit(&group, "guest").await;
    group
}

/// Every call but MQPUT1 needs a handle, so the opens cover them.
#[tokio::test]
async fn every_open_option_is_checked() {
    let group = &start().await;
    use OpenOptions as O;
    let mut guest = connect(group, "QM1", "guest").await;
    let contexts = [O::PASS_IDENTITY_CONTEXT, O::PASS_ALL_CONTEXT, O::SET_IDENTITY_CONTEXT, O::SET_ALL_CONTEXT];
    let reads =
        [O::INPUT_AS_Q_DEF, O::INPUT_SHARED, O::INPUT_EXCLUSIVE, O::BROWSE, O::INPUT_SHARED | O::SAVE_ALL_CONTEXT];
    let sends = [O::OUTPUT, O::INQUIRE];
    let others = [O::SET, O::OUTPUT | O::SET, O::OUTPUT | O::ALTERNATE_USER_AUTHORITY];
    let all = [&reads[..], &sends, &others, &contexts.map(|context| context | O::OUTPUT)].concat();
    let queues = as_operator(group).await.command("DISPLAY QUEUE(*)").await.unwrap().objects();
    assert!(queues.len() > 20);
    for name in queues.iter().map(|queue| queue.name()) {
        let free = match name {
            COMMAND_QUEUE | "SYSTEM.ADMIN.COMMAND.QUEUE" => sends.to_vec(),
            REPLY_MODEL | "SYSTEM.MQSC.REPLY.QUEUE" => [&reads[..], &sends].concat(),
            // It names no queue to resolve to.
            "SYSTEM.DEFAULT.ALIAS.QUEUE" | "SYSTEM.DEFAULT.REMOTE.QUEUE" => continue,
            _ => Vec::new(),
        };
        for &options in &all {
            let od = Od { alternate_user_id: "admin".into(), ..Od::queue(name) };
            let outcome = reason(guest.open_with(od, options).await);
            assert_eq!(outcome == REFUSED, !free.contains(&options), "{name} {options:?}: {outcome}");
        }
        let put = reason(guest.put1(name, Md::default(), PutOptions::NO_SYNCPOINT, "PING QMGR").await);
        assert_eq!(put == Reason::NONE, free == sends, "{name}: {put}");
        for options in
            [PutOptions::SET_ALL_CONTEXT, PutOptions::SET_IDENTITY_CONTEXT, PutOptions::ALTERNATE_USER_AUTHORITY]
        {
            let put = guest.put1_with(Od::queue(name), Md::default(), Pmo { options, ..Pmo::default() }, "x").await;
            assert_ne!(reason(put), Reason::NONE, "{name} {options:?}");
        }
    }
    run(group, "DEFINE NAMELIST(N)\nDEFINE PROCESS(P)").await;
    for (object_type, name) in [(2, "N"), (3, "P"), (5, "")] {
        let od = Od { object_type, ..Od::queue(name) };
        assert_eq!(reason(guest.open_with(od, O::INQUIRE).await), REFUSED, "type {object_type}");
    }
    let commands = guest.open(COMMAND_QUEUE, O::OUTPUT).await.unwrap();
    assert_eq!(reason(guest.set(&commands, &[selector::INHIBIT_PUT], &[1], "").await), Reason::NOT_OPEN_FOR_SET);
}

#[tokio::test]
async fn not_even_an_administrator_inhibits_commands() {
    let group = &start().await;
    let mut operator = as_operator(group).await;
    for (name, expected) in [(COMMAND_QUEUE, Reason::INHIBIT_VALUE_ERROR), ("DEV.QUEUE.2", Reason::NONE)] {
        let queue = operator.open(name, OpenOptions::SET).await.unwrap();
        assert_eq!(reason(operator.set(&queue, &[selector::INHIBIT_PUT], &[1], "").await), expected);
    }
    run(group, "PING QMGR").await;
    assert_contains(&group.logged("has changed PUT of queue DEV.QUEUE.2 with MQSET").await, "*operator");
}

#[tokio::test]
async fn a_branch_is_its_users() {
    let group = &start().await;
    let (mut app, [prepared, active]) = (connect(group, "QM1", "app").await, ["a", "b"].map(|it| Xid::new(7, it, "")));
    for xid in [&prepared, &active] {
        app.xa_start(xid, XaFlags::empty()).await.unwrap();
        app.put1("DEV.QUEUE.1", Md::default(), PutOptions::SYNCPOINT, "paid").await.unwrap();
        app.xa_end(xid, XaFlags::SUCCESS).await.unwrap();
    }
    app.xa_prepare(&prepared).await.unwrap();

    let is_refused = |outcome: Result<(), Error>| {
        matches!(outcome, Err(Error::Xa { code: XaCode::UNAVAILABLE | XaCode::RETRY, .. }))
    };
    for member in ["QM1", "QM2"] {
        let mut guest = connect(group, member, "guest").await;
        assert_eq!(guest.xa_recover().await.unwrap(), []);
        for xid in [&prepared, &active] {
            assert!(is_refused(guest.xa_start(xid, XaFlags::JOIN).await));
            assert!(is_refused(guest.xa_end(xid, XaFlags::FAIL).await));
            assert!(is_refused(guest.xa_prepare(xid).await.map(drop)));
            assert!(is_refused(guest.xa_commit(xid).await));
            assert!(is_refused(guest.xa_commit_one_phase(xid).await));
            assert!(is_refused(guest.xa_rollback(xid).await));
            assert!(is_refused(guest.xa_forget(xid).await));
        }
    }
    let mut elsewhere = connect(group, "QM2", "app").await;
    assert_eq!(elsewhere.xa_recover().await.unwrap(), std::slice::from_ref(&prepared));
    elsewhere.xa_commit_one_phase(&active).await.unwrap();

    run(group, "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('guest') AUTHADD(ALTUSR)").await;
    let mut manager = connect(group, "QM2", "guest").await;
    assert_eq!(manager.xa_recover().await.unwrap(), std::slice::from_ref(&prepared));
    manager.xa_commit(&prepared).await.unwrap();
    assert_contains(&run(group, "DISPLAY QLOCAL(DEV.QUEUE.1) CURDEPTH").await, "CURDEPTH(2)");
}

#[tokio::test]
async fn dead_letters_are_not_the_applications() {
    let group = &start().await;
    let mut app = connect(group, "QM1", "app").await;
    for (options, expected) in
        [(OpenOptions::BROWSE, REFUSED), (OpenOptions::INPUT_SHARED, REFUSED), (OpenOptions::OUTPUT, Reason::NONE)]
    {
        assert_eq!(reason(app.open("DEV.DEAD.LETTER.QUEUE", options).await), expected);
    }
}

#[tokio::test]
async fn a_removed_user_leaves_nothing() {
    let group = &start().await;
    admit(group, "dana").await;
    let rules = "SET AUTHREC PROFILE(DEV.QUEUE.3) OBJTYPE(QUEUE) PRINCIPAL('dana') AUTHADD(GET)
        SET CHLAUTH(DEV.APP.SVRCONN) TYPE(USERMAP) CLNTUSER('dana') MCAUSER('app')";
    run(group, rules).await;
    assert_eq!(group.qsg(["user", "remove", "dana"]).run().await.stderr.matches("has been removed").count(), 3);
    admit(group, "dana").await;
    let mut successor = connect(group, "QM2", "dana").await;
    assert_eq!(reason(successor.open("DEV.QUEUE.3", OpenOptions::INPUT_SHARED).await), REFUSED);
}

#[tokio::test]
async fn the_debian_packages_group_admits_nobody_until_there_is_a_password() {
    let packaged = include_str!("../../../packaging/debian/sysplex.toml").replace("data = \"/var/lib/qsg\"", "");
    let group = Group::builder().members(1).config(&packaged).start().await;
    for user in ["app", "admin"] {
        assert_eq!(reason(client(&group, "DEV.ADMIN.SVRCONN").credentials(user, "").connect().await), REFUSED);
    }
    crate::rest::Client::of(&group, "QM1").get("v3/admin/qmgr").error(401);
    group.logged("run `qsg user add admin`").await;
    add_user(&group, "admin", &[]).await;
    assert!(connect(&group, "QM1", "admin").await.command("PING QMGR").await.unwrap().succeeded());
}
