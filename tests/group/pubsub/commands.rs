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
