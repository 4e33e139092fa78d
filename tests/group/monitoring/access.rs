//! Who may see and do what.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{Site, named};
use crate::harness::Group;

fn as_user(site: &Site, user: &str) -> Site {
    site.with("authorization", &format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{user}-secret"))))
}

#[tokio::test]
async fn the_console_obeys_logins_and_authorities() {
    let builder = Group::builder().members(2).env("MQ_APP_PASSWORD", "app-secret");
    let group = builder.env("MQ_ADMIN_PASSWORD", "admin-secret").start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(PAYROLL)\nDEFINE SUB(PAYSLIPS) TOPICSTR('pay') DEST(PAYROLL)").await;
    let (first, second) = (Site::of(&group, "QM1"), Site::of(&group, "QM2"));
    for route in ["session", "pulse", "figures", "history", "timeline", "topics", "messages?queue=100"] {
        assert_eq!(first.get(&format!("/console/api/{route}")).await.status, 401, "{route}");
    }
    assert_eq!(first.post("mqsc", json!({ "script": "PING QMGR" })).await.status, 401);
    assert_eq!(first.get("/metrics").await.status, 401);
    for path in ["/healthz", "/readyz", "/console/"] {
        assert_eq!(first.get(path).await.status, 200, "{path}");
    }

    let (admin, app) = (as_user(&first, "admin"), as_user(&first, "app"));
    admin.get("/metrics").await.is(200, "PAYROLL");
    group.mqsc("QM1", "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('app') AUTHRMV(DSP)").await;
    for path in ["/metrics", "/console/api/pulse", "/console/api/figures", "/console/api/timeline"] {
        app.get(path).await.is(403, "2035");
    }
    let grants = "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('app') AUTHADD(DSP)
        SET AUTHREC PROFILE(DEV.QUEUE.1) OBJTYPE(QUEUE) PRINCIPAL('app') AUTHADD(DSP)";
    group.mqsc("QM1", grants).await;
    for path in ["/metrics", "/console/api/figures"] {
        let answer = app.get(path).await;
        answer.is(200, "DEV.QUEUE.1");
        assert!(!answer.text.contains("PAYROLL"), "{path}");
    }
    admin.get("/console/api/topics").await.is(200, "PAYSLIPS");
    assert_eq!(app.api("topics?filter=pay").await["topics"], json!([]));
    let payroll = admin.queue_id("PAYROLL").await;
    app.get(&format!("/console/api/messages?queue={payroll}")).await.is(403, "2035");
    let delete = json!({ "script": "DELETE QLOCAL(PAYROLL)" });
    assert_eq!(app.post("mqsc", delete.clone()).await.json()[0]["succeeded"], false);
    let unguarded = admin.with("content-type", "application/json");
    unguarded.send("POST", "/console/api/mqsc", delete.to_string()).await.is(403, "csrf");

    // A page from QM1 carries on through QM2. A page from anywhere else may read nothing.
    let token = admin.api("session").await["token"].as_str().unwrap().to_owned();
    let moved = second.with("authorization", &format!("Bearer {token}"));
    assert_eq!(moved.api("session").await["token"], token, "a token got a new one");
    assert!(!named(&moved.api("figures").await["queues"], "PAYROLL").is_null());
    for (origin, allowed) in [(first.origin.as_str(), first.origin.as_str()), ("http://elsewhere.invalid", "")] {
        for method in ["OPTIONS", "GET"] {
            let answer = moved.with("origin", origin).send(method, "/console/api/pulse", String::new()).await;
            assert_eq!(answer.header("access-control-allow-origin"), allowed, "{method}");
            assert_eq!(answer.header("access-control-allow-credentials"), "");
        }
    }
}
