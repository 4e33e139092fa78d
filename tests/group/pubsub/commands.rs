//! `qsg pub` and `qsg sub`.

use crate::harness::{Group, assert_contains, eventually};

#[tokio::test]
async fn lines_are_published_through_one_member_and_printed_through_another() {
    let group = Group::start().await;
    group.qsg(["pub", "dev/pear", "QM3", "--retain"]).stdin("1\n2\n").ok().await;
    let mut running = group.qsg(["sub", "dev/+", "QM1", "--count", "3", "--show-topic"]).spawn();
    eventually("it has subscribed", async || running.stderr().contains("Subscribed to dev/+")).await;
    group.qsg(["pub", "dev/apple", "QM2"]).stdin("3\né\n").ok().await;
    assert_eq!(running.finish().await.stdout, "dev/pear\t2\ndev/apple\t3\ndev/apple\té\n");
    assert_eq!(group.qsg(["sub", "dev/#", "--new-only", "--wait", "0"]).ok().await, "");

    let durable = |more: &[&str]| group.qsg([&["sub", "dev/fig", "--durable", "figs", "--wait", "0"], more].concat());
    assert_eq!(durable(&["--selector", "JMSPriority > 4"]).ok().await, "");
    group.qsg(["pub", "dev/fig", "--persistent", "--priority", "5"]).stdin("high\n").ok().await;
    group.qsg(["pub", "dev/fig", "--priority", "4"]).stdin("low\n").ok().await;
    assert_contains(&group.qsg(["sub", "dev/kiwi", "--durable", "figs"]).fails().await, "figs is to dev/fig");
    assert_contains(&durable(&["--selector", "a = 1"]).fails().await, "has the selector \"JMSPriority > 4\"");
    assert_eq!(durable(&["--remove"]).ok().await, "high\n");
    group.qsg(["pub", "dev/fig", "--priority", "5"]).stdin("unheard\n").ok().await;
    assert_eq!(durable(&[]).ok().await, "");

    let file: Vec<u8> = (0..=255).collect();
    group.qsg(["pub", "dev/file", "--file", "-", "--retain"]).stdin(&file).ok().await;
    group.qsg(["sub", "dev/file", "--output", "out.bin"]).ok().await;
    assert_eq!(std::fs::read(group.path("out.bin")).unwrap(), file);
}

#[tokio::test]
async fn a_refusal_names_its_cause() {
    let group = Group::builder().members(1).env("MQ_APP_PASSWORD", "a password").start().await;
    let definitions = "DEFINE TOPIC(OFF) TOPICSTR('dev/off') PUB(DISABLED) SUB(DISABLED)
        DEFINE SUB(OWN) TOPICSTR('dev/own') DEST(DEV.QUEUE.1)";
    group.qsg(["mqsc", "--operator"]).stdin(definitions).ok().await;
    let as_app = |command: &str| {
        group.qsg(command.split(' ').chain(["--user", "app"])).env("QSG_PASSWORD", "a password").stdin("a\n")
    };
    as_app("pub dev/a/b\tc --retain").ok().await;
    assert_eq!(as_app("sub dev/# --wait 0 --show-topic").ok().await, "dev/a/b?c\ta\n");
    for (command, expected) in [
        ("pub devious", "2035"),
        ("sub # --wait 0", "2035"),
        ("pub dev/off", "PUB(DISABLED)"),
        ("sub dev/off", "SUB(DISABLED)"),
        ("sub dev/a --durable typo --remove", "No subscription has that name"),
        ("sub dev/own --durable OWN", "a queue of its own"),
        (&format!("pub dev{}", "/".repeat(256)), "at most 256 levels"),
    ] {
        assert_contains(&as_app(command).fails().await, expected);
    }
}

#[tokio::test]
async fn the_log_is_searched_by_the_name_of_a_managed_queue() {
    let group = Group::builder().members(1).start().await;
    group.qsg(["sub", "a", "--durable", "padded ", "--count", "0"]).ok().await;
    group.qsg(["pub", "a", "--persistent", "--retain"]).stdin("logged\n").ok().await;
    let shown = group.try_mqsc("QM1", "DISPLAY SUB('padded ')").await.objects();
    for queue in [shown[0].text("DEST").unwrap(), "SYSTEM.RETAINED.PUB.QUEUE"] {
        let is_printed = async || group.qsg(["log", "print", "--queue", queue]).ok().await.contains("PUT");
        eventually("the BSDS records the put", is_printed).await;
    }
}
