//! What a mirror refuses, and how it says so.

use std::fs;
use std::os::unix::fs::symlink;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{Site, status_shows};
use crate::failures::files;
use crate::harness::{Group, assert_contains, eventually};

#[tokio::test]
async fn a_mirror_refuses_strangers_other_groups_and_damage() {
    let secrets = tempfile::tempdir().unwrap();
    let secret = secrets.path().join("secret").display().to_string();
    fs::write(&secret, "0123456789abcdef").unwrap();
    let site = Site::start(&["--secret-file", &secret]).await;
    let refusal = async |arguments| site.qsg(arguments).fails().await;
    assert_contains(&refusal("dr receive other --listen 0.0.0.0:0").await, "only on loopback");
    assert_contains(&refusal("dr receive . --listen 127.0.0.1:0").await, "is not empty");
    assert_contains(&refusal("dr receive mirror --listen 127.0.0.1:0").await, "another `qsg dr receive`");
    assert_contains(&refusal("dr promote absent --port 0").await, "holds no mirror");
    assert_contains(&refusal("dr export mirror copy").await, "no whole state");

    // Another protocol, an older version, and a frame that is far too long for one who has proved nothing.
    let older = [&b"QSG MIRR\0\0\0\x01"[..], &[0; 32]].concat();
    let too_long = [&b"QSG MIRR\0\0\0\x02"[..], &[0x7f; 12]].concat();
    for bytes in [b"GET / HTTP/1.1\r\n\r\n".to_vec(), older, too_long] {
        let (mut stream, mut answer) = (TcpStream::connect(site.port.local_addr().unwrap()).await.unwrap(), Vec::new());
        stream.write_all(&bytes).await.unwrap();
        let _ = stream.read_to_end(&mut answer).await;
        assert!(answer.len() <= 12, "it said more than its greeting");
    }

    let with_secret = |secret: &str| format!("{}secret = '{secret}'", site.config("asynchronous"));
    let mut group = Group::builder().members(1).config(&with_secret("fedcba9876543210")).start().await;
    status_shows(&group, "filling, cannot be promoted yet; the two sites do not have the same secret").await;
    assert_contains(&site.qsg("dr status mirror").ok().await, "none has connected");
    group.qsg(["put", "DEV.QUEUE.1", "--persistent"]).stdin("a").ok().await;
    group.stop().await;
    fs::write(group.path("sysplex.toml"), with_secret("0123456789abcdef")).unwrap();
    group.start_again().await;
    status_shows(&group, "no lag").await;
    let other = Group::builder().members(1).config(&with_secret("0123456789abcdef")).start().await;
    status_shows(&other, "the mirror of another group").await;

    // A damaged file is named, and never makes for a shorter backup.
    site.kill().await;
    let (log, _) = files(&site.path("mirror/logs")).into_iter().max_by_key(|(_, size)| *size).unwrap();
    for (round, path) in [log, site.path("mirror/moment.json")].into_iter().enumerate() {
        let sound = fs::read(&path).unwrap();
        fs::write(&path, &sound[..sound.len() - 9]).unwrap();
        let refusal = site.qsg(&format!("dr export mirror copy{round}")).fails().await;
        assert_contains(&refusal, path.file_name().unwrap().to_str().unwrap());
        fs::write(&path, sound).unwrap();
    }
    assert_contains(&site.qsg("dr export mirror copy").ok().await, " 1 messages");

    let moment = site.path("mirror/moment.json");
    let later = fs::read_to_string(&moment).unwrap().replacen(r#""format":2"#, r#""format":3"#, 1);
    fs::write(&moment, later).unwrap();
    for arguments in ["dr receive mirror --listen 127.0.0.1:0", "dr promote mirror --port 0"] {
        assert_contains(&site.qsg(arguments).fails().await, "format version 3, which needs a newer release");
    }
}

#[tokio::test]
async fn a_mirror_with_a_full_disk_keeps_its_moment_and_catches_up_once_there_is_room() {
    let site = Site::start(&[]).await;
    let group = Group::builder().members(1).config(&site.config("asynchronous")).start().await;
    group.qsg(["put", "DEV.QUEUE.1", "--persistent"]).stdin("a").ok().await;
    status_shows(&group, "following, no lag\n").await;

    // Each moment is written under this name, and then renamed.
    let draft = site.path("mirror/moment.draft");
    eventually("no moment is being written", async || symlink("/dev/full", &draft).is_ok()).await;
    group.qsg(["put", "DEV.QUEUE.1", "--persistent"]).stdin("b").ok().await;
    status_shows(&group, "No space left on device").await;
    assert_contains(&site.qsg("dr export mirror full").ok().await, " 1 messages");

    fs::remove_file(&draft).unwrap();
    status_shows(&group, "following, no lag\n").await;
    assert_contains(&site.qsg("dr export mirror roomy").ok().await, " 2 messages");
}
