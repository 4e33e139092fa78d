//! CHLAUTH and MCAUSER, which bind even where no password is set.

use qclient::{Connector, OpenOptions, Reason};

use super::{as_operator, client, follow_advice, reason, run, user_of};
use crate::harness::{Group, assert_contains};

#[tokio::test]
async fn the_most_specific_rule_decides_at_every_member() {
    let group = Group::builder().members(2).start().await;
    let claiming = |user| Connector::new([group.address("QM2")]).channel("APP.ONE").credentials(user, "");
    let outcome = async |user| reason(claiming(user).connect().await);
    let everyone = "DEFINE CHANNEL(APP.ONE) CHLTYPE(SVRCONN)
        SET AUTHREC OBJTYPE(QMGR) GROUP('nobody') AUTHADD(CONNECT)
        SET AUTHREC PROFILE(DEV.QUEUE.3) OBJTYPE(QUEUE) GROUP('nobody') AUTHADD(PUT)";
    run(&group, everyone).await;

    run(&group, "SET CHLAUTH('*') TYPE(ADDRESSMAP) ADDRESS('*') USERSRC(NOACCESS)").await;
    assert_eq!(outcome("o'neil").await, Reason::NOT_AUTHORIZED);
    follow_advice(&group, "CHLAUTH('*') TYPE(ADDRESSMAP) ADDRESS('*') blocks it").await;
    assert_eq!((outcome("o'neil").await, outcome("fred").await), (Reason::NONE, Reason::NOT_AUTHORIZED));

    for (rule, user) in [
        ("CHLAUTH('APP.*') TYPE(ADDRESSMAP) ADDRESS('127.*')", "wide"),
        ("CHLAUTH('APP.*') TYPE(ADDRESSMAP) ADDRESS('127.0.0.1-9')", "range"),
        ("CHLAUTH('APP.*') TYPE(USERMAP) CLNTUSER('fred')", "named"),
        ("CHLAUTH('APP.ONE') TYPE(ADDRESSMAP) ADDRESS('*')", "exact"),
    ] {
        run(&group, &format!("SET {rule} MCAUSER('{user}')")).await;
        assert_eq!(user_of(claiming("fred")).await, user);
        let check = "DISPLAY CHLAUTH(APP.ONE) MATCH(RUNCHECK) ADDRESS('127.0.0.1') CLNTUSER('fred') ALL";
        let met = as_operator(&group).await.command(check).await.unwrap().objects();
        assert_eq!(met.iter().map(|rule| rule.text("MCAUSER")).collect::<Vec<_>>(), [Some(user)]);
    }
    let mut mapped = claiming("fred").connect().await.unwrap();
    assert_eq!(reason(mapped.open("DEV.QUEUE.1", OpenOptions::OUTPUT).await), Reason::NOT_AUTHORIZED);

    run(&group, "SET CHLAUTH(APP.ONE) TYPE(USERMAP) CLNTUSER('fred') USERSRC(NOACCESS) WARN(YES)").await;
    assert_eq!(user_of(claiming("fred")).await, "exact");
    group.logged("would have blocked user \"fred\"").await;
    run(
        &group,
        "SET CHLAUTH(APP.ONE) TYPE(USERMAP) CLNTUSER('fred') USERSRC(CHANNEL) CHCKCLNT(REQUIRED) ACTION(REPLACE)",
    )
    .await;
    assert_eq!(outcome("fred").await, Reason::NOT_AUTHORIZED);

    run(
        &group,
        "SET CHLAUTH('*') TYPE(BLOCKUSER) USERLIST('*MQADMIN')\nSET CHLAUTH('*') TYPE(BLOCKUSER) USERLIST('exact')",
    )
    .await;
    assert_eq!(outcome("wilma").await, Reason::NOT_AUTHORIZED);
    follow_advice(&group, "blocks exact").await;
    assert_eq!(outcome("wilma").await, Reason::NONE);
    run(&group, "SET CHLAUTH(APP.ONE) TYPE(ADDRESSMAP) ADDRESS('*') USERSRC(CHANNEL) ACTION(REPLACE)").await;
    assert_eq!((outcome("wilma").await, outcome("mqm").await), (Reason::NONE, Reason::NOT_AUTHORIZED));

    run(&group, "ALTER CHANNEL(APP.ONE) CHLTYPE(SVRCONN) MCAUSER('*NOACCESS')").await;
    assert_eq!(outcome("wilma").await, Reason::NOT_AUTHORIZED);
    run(&group, "SET CHLAUTH(APP.ONE) TYPE(USERMAP) CLNTUSER('wilma') MCAUSER('app')").await;
    assert_eq!(user_of(claiming("wilma")).await, "app");

    assert_contains(
        &run(&group, "SET CHLAUTH(APP.ONE) TYPE(USERMAP) CLNTUSER('wilma') ADDRESS('*.invalid') USERSRC(NOACCESS)")
            .await,
        "not looked up",
    );
    assert_eq!(outcome("wilma").await, Reason::NOT_AUTHORIZED);
    run(&group, "SET CHLAUTH(APP.ONE) TYPE(USERMAP) CLNTUSER('wilma') ADDRESS('*.invalid') ACTION(REMOVE)").await;
    run(&group, "SET CHLAUTH('*') TYPE(BLOCKADDR) ADDRLIST('192.0.2.*', '127.0.0.1')").await;
    assert_eq!(outcome("wilma").await, Reason::Q_MGR_NOT_AVAILABLE);
    follow_advice(&group, "TYPE(BLOCKADDR) blocks it").await;
    assert_eq!(outcome("wilma").await, Reason::NONE);

    assert_eq!(reason(client(&group, "DEV.APP.SVRCONN").connect().await), Reason::NOT_AUTHORIZED);
    run(&group, "ALTER QMGR CHLAUTH(DISABLED)").await;
    assert_eq!(reason(client(&group, "DEV.APP.SVRCONN").connect().await), Reason::NONE);
}

#[tokio::test]
async fn rules_are_listed_and_removed() {
    let group = &Group::builder().members(1).start().await;
    let rules = "SET CHLAUTH('*') TYPE(ADDRESSMAP) ADDRESS('*') USERSRC(NOACCESS)
        SET CHLAUTH('APP.*') TYPE(ADDRESSMAP) ADDRESS('127.*') MCAUSER('wide')
        SET CHLAUTH('APP.*') TYPE(ADDRESSMAP) ADDRESS('127.0.0.1-9') MCAUSER('range')
        SET CHLAUTH('APP.*') TYPE(USERMAP) CLNTUSER('fred') MCAUSER('named')
        SET CHLAUTH(APP.ONE) TYPE(ADDRESSMAP) ADDRESS('*') USERSRC(CHANNEL)
        SET CHLAUTH(APP.ONE) TYPE(USERMAP) CLNTUSER('fred') USERSRC(CHANNEL)
        SET CHLAUTH(APP.ONE) TYPE(USERMAP) CLNTUSER('wilma') MCAUSER('app')
        SET CHLAUTH(APP.ONE) TYPE(USERMAP) CLNTUSER('barney') USERSRC(NOACCESS)";
    run(group, rules).await;
    let mut operator = as_operator(group).await;
    for (selection, count) in [
        ("('APP.*') MATCH(EXACT)", 3),
        ("('APP.*') TYPE(USERMAP)", 4),
        ("(APP.ONE) TYPE(ADDRESSMAP) MATCH(ALL)", 4),
        ("(*) WHERE(MCAUSER LK 'w*')", 1),
        ("(NONE)", 0),
    ] {
        let reply = operator.command(&format!("DISPLAY CHLAUTH{selection}")).await.unwrap();
        assert_eq!((reply.succeeded(), reply.objects().len()), (true, count), "{selection}\n{reply}");
    }
    for (command, complaint) in [
        ("SET CHLAUTH('APP.*') TYPE(USERMAP) CLNTUSER('fred') MCAUSER('x')", "ALREADY EXISTS"),
        ("SET CHLAUTH('APP.*') TYPE(USERMAP) CLNTUSER(fred) ACTION(REMOVE)", "NOT FOUND"),
        ("SET CHLAUTH(A) TYPE(ADDRESSMAP) ADDRESS('*') CLNTUSER('fred') MCAUSER('x')", "does not apply"),
        ("SET CHLAUTH(A) TYPE(ADDRESSMAP) ADDRESS('1.2.3') MCAUSER('x')", "expected an IP address"),
        ("SET CHLAUTH(A) TYPE(ADDRESSMAP) ADDRESS('*')", "'MCAUSER' is required"),
        ("SET CHLAUTH(A) TYPE(BLOCKADDR) ADDRLIST('1.2.3.4')", "every channel"),
    ] {
        let reply = operator.command(command).await.unwrap();
        assert!(!reply.succeeded() && reply.to_string().contains(complaint), "{command}\n{reply}");
    }
    run(group, "SET CHLAUTH('APP.*') TYPE(ADDRESSMAP) ACTION(REMOVEALL)").await;
    assert_eq!(operator.command("DISPLAY CHLAUTH('APP.*') MATCH(EXACT)").await.unwrap().objects().len(), 1);
}
