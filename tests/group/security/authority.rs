//! AUTHREC: what a user who is let in may do.

use qclient::{
    CloseOptions, Connection, Connector, Get, Md, Od, OpenOptions, Pmo, PutOptions, Reason, Sd, SubOptions, constants,
};

use super::{PASSWORD, add_user, follow_advice, reason, run};
use crate::harness::{Group, assert_contains};

const REFUSED: Reason = Reason::NOT_AUTHORIZED;

async fn connect(group: &Group, user: &str) -> Result<Connection, qclient::Error> {
    Connector::new([group.address("QM2")]).credentials(user, PASSWORD).connect().await
}

async fn open(connection: &mut Connection, queue: &str, options: OpenOptions) -> Reason {
    reason(connection.open(queue, options).await)
}

/// A group in which carol, one of the clerks, has some authority over the PAY queues.
async fn start() -> (Group, Connection) {
    let group = Group::builder().members(2).env("MQ_APP_PASSWORD", PASSWORD).start().await;
    add_user(&group, "carol", &["--group", "clerks"]).await;
    let objects = "DEFINE QLOCAL(PAY.IN)
        DEFINE QLOCAL(PAY.SECRET)
        DEFINE QALIAS(SLOT) TARGET(PAY.SECRET)
        DEFINE QMODEL(PAY.MODEL) DEFTYPE(PERMDYN)";
    run(&group, objects).await;

    assert_eq!(reason(connect(&group, "carol").await), REFUSED);
    follow_advice(&group, "may not have CONNECT").await;
    let mut carol = connect(&group, "carol").await.unwrap();
    assert_eq!(open(&mut carol, "PAY.IN", OpenOptions::OUTPUT).await, REFUSED);
    let records = "SET AUTHREC PROFILE('PAY.**') OBJTYPE(QUEUE) GROUP('clerks') AUTHADD(PUT, DSP)
        SET AUTHREC PROFILE('PAY.S*') OBJTYPE(QUEUE) GROUP('clerks') AUTHADD(NONE)
        SET AUTHREC PROFILE('*.IN') OBJTYPE(QUEUE) PRINCIPAL('carol') AUTHADD(BROWSE)
        SET AUTHREC PROFILE(SLOT) OBJTYPE(QUEUE) PRINCIPAL('carol') AUTHADD(PUT)";
    run(&group, records).await;
    (group, carol)
}

#[tokio::test]
async fn losing_a_race_to_define_gives_no_authority() {
    let (group, carol) = &mut start().await;
    run(group, "SET AUTHREC PROFILE('@class') OBJTYPE(QUEUE) PRINCIPAL('carol') AUTHADD(CRT)").await;
    let (mut lock, (has_asked, asked)) = (group.lock_definitions().await, tokio::sync::oneshot::channel());
    let referee = async {
        lock.wanted_by(1).await;
        has_asked.send(()).unwrap();
        lock.wanted_by(2).await;
        lock.release().await;
    };
    let second = async {
        asked.await.unwrap();
        carol.command("DEFINE QLOCAL(CONTESTED)").await.unwrap()
    };
    let (_, reply, ()) = tokio::join!(run(group, "DEFINE QLOCAL(CONTESTED)"), second, referee);
    assert!(!reply.succeeded(), "{reply}");
    assert_eq!(open(carol, "CONTESTED", OpenOptions::BROWSE).await, REFUSED);
}

#[tokio::test]
async fn a_clients_text_starts_no_entry_of_the_log() {
    let (group, _) = &start().await;
    let request = Md { format: constants::format::STRING.into(), reply_to_q: "ODD\nFORGED".into(), ..Md::default() };
    let mut app = connect(group, "app").await.unwrap();
    app.put1("SYSTEM.COMMAND.INPUT", request, PutOptions::empty(), "PING QMGR").await.unwrap();
    let line = group.logged("FORGED").await;
    assert!(!line.starts_with("FORGED"), "{line}");
}

#[tokio::test]
async fn reports_for_a_long_name() {
    let (group, _) = &start().await;
    add_user(group, "payments_app_reader", &[]).await;
    let records = "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('payments_app_reader') AUTHADD(CONNECT)
        SET AUTHREC PROFILE(DEV.QUEUE.1) OBJTYPE(QUEUE) PRINCIPAL('payments_app_reader') AUTHADD(PUT)
        SET AUTHREC PROFILE(DEV.QUEUE.2) OBJTYPE(QUEUE) PRINCIPAL('payments_app') AUTHADD(PUT)";
    run(group, records).await;
    let mut sender = connect(group, "payments_app_reader").await.unwrap();
    let mut app = connect(group, "app").await.unwrap();
    let orders = app.open("DEV.QUEUE.1", OpenOptions::INPUT_SHARED).await.unwrap();
    let reports = app.open("DEV.QUEUE.2", OpenOptions::INPUT_SHARED).await.unwrap();

    let grant = "SET AUTHREC PROFILE(DEV.QUEUE.2) OBJTYPE(QUEUE) PRINCIPAL('payments_app_reader') AUTHADD(PUT)";
    for (commands, expected) in [("", Reason::NO_MSG_AVAILABLE), (grant, Reason::NONE)] {
        run(group, commands).await;
        let md = Md { report: constants::report::COD, reply_to_q: "DEV.QUEUE.2".into(), ..Md::default() };
        sender.put1("DEV.QUEUE.1", md, PutOptions::empty(), "order").await.unwrap();
        app.get(&orders, Get::new()).await.unwrap();
        assert_eq!(reason(app.get(&reports, Get::new()).await), expected);
    }
}

#[tokio::test]
async fn a_user_has_the_authority_of_its_own_records_and_its_groups() {
    let (group, carol) = &mut start().await;
    assert_eq!(open(carol, "PAY.IN", OpenOptions::OUTPUT | OpenOptions::BROWSE).await, Reason::NONE);
    assert_contains(
        &run(group, "DISPLAY ENTAUTH PRINCIPAL('carol') OBJTYPE(QUEUE) OBJNAME(PAY.IN)").await,
        "AUTHLIST(BROWSE,DSP,PUT)",
    );
    for options in [OpenOptions::INQUIRE, OpenOptions::SET, OpenOptions::INPUT_SHARED] {
        assert_eq!(open(carol, "PAY.IN", options).await, REFUSED);
    }
    follow_advice(group, "may not have GET on QUEUE(PAY.IN)").await;
    assert_eq!(open(carol, "PAY.IN", OpenOptions::INPUT_SHARED | OpenOptions::BROWSE).await, Reason::NONE);
    assert_eq!(reason(carol.put1("PAY.SECRET", Md::default(), PutOptions::empty(), "x").await), REFUSED);
    assert_eq!(reason(carol.put1("SLOT", Md::default(), PutOptions::empty(), "x").await), Reason::NONE);

    group.qsg(["user", "groups", "carol", "--remove", "clerks"]).ok().await;
    assert_eq!(open(carol, "PAY.IN", OpenOptions::OUTPUT).await, REFUSED);
    group.qsg(["user", "groups", "carol", "--add", "clerks"]).ok().await;
    run(group, "DELETE AUTHREC PROFILE(SLOT) OBJTYPE(QUEUE) PRINCIPAL('carol')").await;
    assert_eq!(open(carol, "SLOT", OpenOptions::OUTPUT).await, REFUSED);
}

#[tokio::test]
async fn context_and_alternate_user() {
    let (group, carol) = &mut start().await;
    let setting = async |carol: &mut Connection, option| reason(carol.put1("PAY.IN", Md::default(), option, "x").await);
    assert_eq!(setting(carol, PutOptions::SET_IDENTITY_CONTEXT).await, REFUSED);
    follow_advice(group, "may not have SETID").await;
    assert_eq!(setting(carol, PutOptions::SET_IDENTITY_CONTEXT).await, Reason::NONE);
    assert_eq!(setting(carol, PutOptions::SET_ALL_CONTEXT).await, REFUSED);
    assert_eq!(open(carol, "PAY.IN", OpenOptions::OUTPUT | OpenOptions::PASS_ALL_CONTEXT).await, REFUSED);

    let as_app = async |carol: &mut Connection, queue| {
        let od = Od { alternate_user_id: "app".into(), ..Od::queue(queue) };
        reason(carol.open_with(od, OpenOptions::OUTPUT | OpenOptions::ALTERNATE_USER_AUTHORITY).await)
    };
    assert_eq!(as_app(carol, "DEV.QUEUE.1").await, REFUSED);
    follow_advice(group, "may not have ALTUSR").await;
    assert_eq!((as_app(carol, "DEV.QUEUE.1").await, as_app(carol, "PAY.IN").await), (Reason::NONE, REFUSED));
}

#[tokio::test]
async fn dynamic_queues() {
    let (group, carol) = &mut start().await;
    let (mut app, mut session) = (connect(group, "app").await.unwrap(), connect(group, "app").await.unwrap());
    let temporary = app.open("SYSTEM.JMS.TEMPQ.MODEL", OpenOptions::INQUIRE).await.unwrap();
    assert_eq!(open(&mut session, temporary.name(), OpenOptions::INPUT_SHARED).await, Reason::NONE);
    assert_eq!(open(carol, "SYSTEM.JMS.TEMPQ.MODEL", OpenOptions::INQUIRE).await, REFUSED);
    assert_eq!(open(carol, temporary.name(), OpenOptions::OUTPUT).await, REFUSED);
    follow_advice(group, temporary.name()).await;
    let another = app.open("SYSTEM.JMS.TEMPQ.MODEL", OpenOptions::INQUIRE).await.unwrap();
    assert_eq!(open(carol, another.name(), OpenOptions::OUTPUT).await, Reason::NONE);
    assert_eq!(open(carol, another.name(), OpenOptions::BROWSE).await, REFUSED);

    let od = Od { dynamic_q_name: "DEV.MADE".into(), ..Od::queue("PAY.MODEL") };
    let made = carol.open_with(od, OpenOptions::OUTPUT).await.unwrap();
    let other = app.open("DEV.MADE", OpenOptions::OUTPUT).await.unwrap();
    assert_eq!(reason(app.close(&other, CloseOptions::DELETE_PURGE).await), REFUSED);
    carol.close(&made, CloseOptions::DELETE_PURGE).await.unwrap();
    assert_contains(&run(group, "DISPLAY AUTHREC PROFILE(DEV.MADE) MATCH(EXACT)").await, "NO AUTHREC FOUND");
}

#[tokio::test]
async fn each_command_needs_its_authority() {
    let (group, carol) = &mut start().await;
    let shown = carol.command("DISPLAY QUEUE(*)").await.unwrap().objects();
    assert_eq!(shown.iter().map(|queue| queue.name()).collect::<Vec<_>>(), ["PAY.IN", "PAY.MODEL"]);
    assert_eq!(carol.command("RESET QSTATS(*) CMDSCOPE(QM1)").await.unwrap().objects(), []);
    let forbidden = "DISPLAY QLOCAL(PAY.SECRET);DISPLAY QMGR;DISPLAY CHLAUTH(*);DEFINE QLOCAL(MINE);CLEAR QLOCAL(PAY.IN);\
        ALTER QLOCAL(PAY.IN) DESCR(X);DELETE QLOCAL(PAY.IN);DEFINE CFSTRUCT(X);STOP QMGR;REFRESH SECURITY;\
        SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('carol') AUTHADD(ALL)";
    for command in forbidden.split(';') {
        assert_contains(&carol.command(command).await.unwrap().to_string(), "CSQ9016E");
    }

    run(group, "SET AUTHREC PROFILE('@class') OBJTYPE(QUEUE) PRINCIPAL('carol') AUTHADD(CRT)").await;
    for (command, works) in [
        ("DEFINE QALIAS(DOOR) TARGET(PAY.SECRET)", false),
        ("DEFINE QLOCAL(PAY.SECRET) REPLACE", false),
        ("DEFINE QLOCAL(MINE)", true),
        ("ALTER QLOCAL(MINE) DESCR(X)", true),
        ("DELETE QLOCAL(MINE)", true),
    ] {
        assert_eq!(carol.command(command).await.unwrap().succeeded(), works, "{command}");
    }
    assert_contains(&run(group, "DISPLAY AUTHREC PROFILE(MINE)").await, "NO AUTHREC FOUND");

    // The command server puts a reply with its issuer's authority.
    let request = Md { format: constants::format::STRING.into(), reply_to_q: "DEV.QUEUE.2".into(), ..Md::default() };
    carol.put1("SYSTEM.COMMAND.INPUT", request, PutOptions::empty(), "DISPLAY QLOCAL(PAY.IN)").await.unwrap();
    let mut app = connect(group, "app").await.unwrap();
    let replies = app.open("DEV.QUEUE.2", OpenOptions::INPUT_SHARED).await.unwrap();
    assert_eq!(reason(app.get(&replies, Get::new()).await), Reason::NO_MSG_AVAILABLE);

    run(group, "SET AUTHREC PROFILE('SYSTEM.**') OBJTYPE(QUEUE) PRINCIPAL('carol') AUTHADD(NONE)").await;
    assert_eq!(reason(carol.command("DISPLAY QLOCAL(PAY.IN)").await), REFUSED);
}

#[tokio::test]
async fn a_dynamic_queue_gives_no_authority_on_another_members_queue_of_its_name() {
    let group = Group::builder().members(2).strict().env("MQ_APP_PASSWORD", PASSWORD).start().await;
    run(&group, "DEFINE QLOCAL(SECRET)\nDEFINE QMODEL(DEV.MODEL) DEFTYPE(PERMDYN) QSGDISP(GROUP)").await;

    let od = Od { dynamic_q_name: "SECRET".into(), ..Od::queue("DEV.MODEL") };
    group.connect("QM2").await.open_with(od, OpenOptions::OUTPUT).await.unwrap();

    assert_eq!(open(&mut group.connect("QM1").await, "SECRET", OpenOptions::BROWSE).await, REFUSED);
}

#[tokio::test]
async fn a_command_gives_no_way_round_the_authority_on_messages() {
    let (group, carol) = &mut start().await;
    run(group, "SET AUTHREC PROFILE('PAY.S*') OBJTYPE(QUEUE) PRINCIPAL('carol') AUTHADD(CHG)").await;
    let mut may = async |command: &str| !carol.command(command).await.unwrap().to_string().contains("CSQ9016E");
    assert!(may("ALTER QLOCAL(PAY.SECRET) DESCR('mine')").await);
    assert!(!may("ALTER QLOCAL(PAY.SECRET) STREAMQ(PAY.IN)").await);
    assert!(!may("DEFINE QLOCAL(PAY.SECRET) STREAMQ(PAY.IN) REPLACE").await);
    assert!(!may("DEFINE SUB(SPY) TOPICSTR('#') DEST(PAY.IN)").await);
    assert!(!may("CLEAR TOPICSTR('dev/') CLRTYPE(RETAINED)").await);

    run(group, "SET AUTHREC PROFILE('PAY.S*') OBJTYPE(QUEUE) PRINCIPAL('carol') AUTHADD(GET)").await;
    run(group, "SET AUTHREC PROFILE(DEV.BASE.TOPIC) OBJTYPE(TOPIC) PRINCIPAL('carol') AUTHADD(CLR)").await;
    assert!(may("ALTER QLOCAL(PAY.SECRET) STREAMQ(PAY.IN)").await);
    assert!(!may("ALTER QLOCAL(PAY.SECRET) STREAMQ(DEV.QUEUE.1)").await);
    assert!(may("CLEAR TOPICSTR('dev/') CLRTYPE(RETAINED)").await);
    assert!(!may("CLEAR TOPICSTR('#') CLRTYPE(RETAINED)").await);

    let aliases = "DEFINE QALIAS(PAY.NEWS) TARGTYPE(TOPIC) TARGET(DEV.BASE.TOPIC)
        DEFINE TOPIC(PAY.SECRET) TOPICSTR('secret')
        SET AUTHREC PROFILE(SLOT) OBJTYPE(QUEUE) PRINCIPAL('carol') AUTHADD(CHG)";
    run(group, aliases).await;
    assert!(!may("ALTER QLOCAL(PAY.SECRET) STREAMQ(PAY.NEWS)").await);
    assert!(!may("ALTER QALIAS(SLOT) TARGTYPE(TOPIC)").await);
    run(group, "SET AUTHREC PROFILE('**') OBJTYPE(TOPIC) GROUP('clerks') AUTHADD(PUB)").await;
    assert!(may("ALTER QLOCAL(PAY.SECRET) STREAMQ(PAY.NEWS)").await);
    assert!(may("ALTER QALIAS(SLOT) TARGTYPE(TOPIC)").await);
}

#[tokio::test]
async fn a_user_sees_only_the_topics_and_subscriptions_that_it_may_display() {
    let (group, carol) = &mut start().await;
    let definitions = "DEFINE TOPIC(OPEN) TOPICSTR('open')
        DEFINE SUB(SEEN) TOPICSTR('open/#') DEST(PAY.IN)
        DEFINE SUB(HIDDEN) TOPICSTR('secret') DEST(PAY.IN)
        SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('carol') AUTHADD(DSP)
        SET AUTHREC PROFILE(OPEN) OBJTYPE(TOPIC) PRINCIPAL('carol') AUTHADD(DSP)";
    run(group, definitions).await;
    for (command, expected) in [
        ("SUB(*) SUBTYPE(ADMIN)", &["SEEN", "SYSTEM.DEFAULT.SUB"][..]),
        ("SUB(HIDDEN)", &[]),
        ("SBSTATUS(*)", &["SEEN"]),
        ("TPSTATUS('#') CMDSCOPE(QM1)", &["open"]),
        ("TPSTATUS('#') TYPE(SUB)", &["open"]),
    ] {
        let shown = carol.command(&format!("DISPLAY {command}")).await.unwrap().objects();
        assert_eq!(shown.iter().map(|object| object.name()).collect::<Vec<_>>(), expected, "{command}");
    }
}

#[tokio::test]
async fn publishing_subscribing_and_resuming_each_have_an_authority() {
    let (group, carol) = &mut start().await;
    run(group, "DEFINE TOPIC(NEWS) TOPICSTR('news')").await;
    run(group, "DEFINE SUB(MADE) TOPICSTR('news/local/#') DESTCLAS(MANAGED) VARUSER(ANY)").await;
    let resume = Sd { options: SubOptions::RESUME | SubOptions::DURABLE, name: "MADE".into(), ..Sd::default() };
    for (granted, expected) in [
        ("DSP", [REFUSED, REFUSED, REFUSED]),
        ("PUB", [Reason::NONE, REFUSED, REFUSED]),
        ("SUB", [REFUSED, Reason::NONE, Reason::NONE]),
        ("RESUME", [REFUSED, REFUSED, Reason::NONE]),
    ] {
        let record = "SET AUTHREC PROFILE(NEWS) OBJTYPE(TOPIC) GROUP('clerks')";
        run(group, &format!("{record} AUTHRMV(ALL)\n{record} AUTHADD({granted})")).await;
        let published = reason(carol.put1_with(Od::topic("news/local"), Md::default(), Pmo::default(), "").await);
        let subscribed = reason(carol.subscribe(Sd::topic("news/local/#")).await);
        let resumed = carol.subscribe(resume.clone()).await;
        if let Ok(subscription) = &resumed {
            carol.close(&subscription.handle, CloseOptions::empty()).await.unwrap();
        }
        assert_eq!([published, subscribed, reason(resumed)], expected, "with {granted}");
        assert_eq!(reason(carol.subscribe(Sd::topic("#")).await), REFUSED);
    }
}
