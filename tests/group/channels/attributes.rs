//! The settings that shape a batch, or a message on its way.

use mqwire::rfh2::{self, Property};
use qclient::constants::format;
use qclient::{Md, Od};

use super::delivery::dead_letter;
use super::{link, persistent, put, put_with, status, take};

fn text_in(ccsid: i32) -> Md {
    Md { format: format::STRING.into(), ccsid, ..persistent() }
}

#[tokio::test]
async fn batchlim_ends_a_batch() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "SMALL", "BATCHLIM(1)", "").await;
    // With their headers, two of these are over 1 KB and one is not.
    put(east, "SMALL", [[0_u8; 200]; 6]).await;
    east.mqsc("QM1", "START CHANNEL(SMALL)").await;
    status(east, "SMALL", "MSGS(6) BATCHES(3)").await;
}

#[tokio::test]
async fn each_technique_compresses() {
    let (east, west) = &super::two_groups().await;
    let body: Vec<u8> = (0..200_u8).flat_map(|byte| [byte; 500]).collect();
    for name in ["RLE", "ZLIBHIGH"] {
        link(east, west, name, &format!("COMPMSG({name})"), "COMPMSG(ANY)").await;
        put(east, name, [body.clone()]).await;
        east.mqsc("QM1", &format!("START CHANNEL({name})")).await;
        assert!(take(west, name, 1).await[0].body == body, "{name}");
        let sent = status(east, name, &format!("BATCHES(1) COMPMSG({name},{name})")).await.int("BYTSSENT").unwrap();
        assert!(sent < 10_000, "{name}: {sent}");
    }
}

#[tokio::test]
async fn a_sender_converts() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "LATIN", "CONVERT(YES)", "").await;
    put_with(east, Od::queue("LATIN"), Md { ccsid: 819, ..persistent() }, ["no format"]).await;
    put_with(east, Od::queue("LATIN"), text_in(819), [b"caf\xe9".to_vec()]).await;
    east.mqsc("QM1", "START CHANNEL(LATIN)").await;
    assert_eq!(dead_letter(east).await, (2110, "LATIN".into(), 9));
    let got = take(west, "LATIN", 1).await.remove(0);
    assert_eq!((got.md.ccsid, &got.body[..]), (1208, "café".as_bytes()));
}

#[tokio::test]
async fn only_propctl_none_drops_properties() {
    let (east, west) = &super::two_groups().await;
    let mut md = text_in(1208);
    let colour = Property { name: "usr.colour".into(), value: "red".into(), ..Default::default() };
    let whole = rfh2::prepend(&mut md, &[colour], b"text").to_vec();
    for (name, expected) in [("NONE", (format::STRING, &b"text"[..])), ("COMPAT", (format::RF_HEADER_2, &whole[..]))] {
        link(east, west, name, &format!("PROPCTL({name})"), "").await;
        put_with(east, Od::queue(name), md.clone(), [whole.clone()]).await;
        east.mqsc("QM1", &format!("START CHANNEL({name})")).await;
        let got = take(west, name, 1).await.remove(0);
        assert_eq!((got.md.format.as_str(), &got.body[..]), expected);
    }
}

/// WEST has a `connection_memory` of 1 MB.
#[tokio::test]
async fn connection_memory_lowers_maxmsgl() {
    let west = super::named("WEST", 1).config("[limits]\nconnection_memory = '1M'");
    let (east, west) = &tokio::join!(super::named("EAST", 2).start(), west.start());
    link(east, west, "LONG", "", "MAXMSGL(0)").await;
    put(east, "LONG", [vec![0_u8; 1 << 20]]).await;
    east.mqsc("QM1", "START CHANNEL(LONG)").await;
    assert_eq!(dead_letter(east).await, (2218, "LONG".into(), 1 << 20));
    status(west, "LONG", "MAXMSGL(1048576)").await;
}
