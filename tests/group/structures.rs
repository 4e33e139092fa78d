//! Where bodies are kept, and what happens when there is no room for them.

use std::path::Path;

use qclient::{BodyLocation, Get, GetOptions, Md, PutOptions};

use crate::harness::{Group, assert_contains, eventually};
use crate::mqi::queue::{Queue, patterned, persistent, refused, with};

const LONGEST_INLINE: usize = 64_512;

async fn data_set_of(group: &Group, member: &str) -> BodyLocation {
    let members = group.try_mqsc(member, "DISPLAY GROUP").await.members();
    BodyLocation::DataSet { member: members.iter().find(|row| row.name == member).unwrap().number as u16 }
}

/// The size of the files under a path. One that is deleted meanwhile counts for nothing.
fn bytes_under(path: &Path) -> u64 {
    match path.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| bytes_under(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |metadata| metadata.len()),
    }
}

fn data_set_bytes(group: &Group) -> u64 {
    bytes_under(&group.config.data.join("smds"))
}

#[tokio::test]
async fn the_boundary_is_63_kb() {
    let group = &Group::start().await;
    let mut getter = Queue::open(group, "QM3", "DEV.QUEUE.1").await;
    for member in ["QM1", "QM2"] {
        let (mut putter, data_set) =
            (Queue::open(group, member, "DEV.QUEUE.1").await, data_set_of(group, member).await);
        for md in [Md::default(), persistent()] {
            for (length, location) in [(LONGEST_INLINE, BodyLocation::Structure), (LONGEST_INLINE + 1, data_set)] {
                putter.put_md(md.clone(), patterned(1, length)).await.unwrap();
                let got = getter.get(Get::new()).await.unwrap();
                assert_eq!((got.token.location(), got.body == patterned(1, length)), (location, true));
            }
        }
    }
}

#[tokio::test]
async fn cflevel_and_recover_limit_what_is_put() {
    let group = &Group::start().await;
    for (level, recover) in [(1, "NO"), (2, "NO"), (3, "NO"), (3, "YES"), (4, "YES"), (5, "NO")] {
        let name = format!("L{level}{recover}");
        group.mqsc("QM1", &format!("DEFINE CFSTRUCT({name}) CFLEVEL({level}) RECOVER({recover})")).await;
        let (mut putter, mut getter) = Queue::pair(group, &name, &format!("CFSTRUCT({name})")).await;
        for (md, length, refusal) in [
            (Md::default(), LONGEST_INLINE, None),
            (persistent(), LONGEST_INLINE, (recover == "NO").then_some(2048)),
            (Md::default(), LONGEST_INLINE + 1, (level < 4).then_some(2030)),
        ] {
            let put = putter.put_md(md, patterned(2, length)).await;
            assert_eq!(put.err().map(|error| error.reason().0), refusal, "{name}");
            assert_eq!(getter.all(Get::new()).await.len(), usize::from(refusal.is_none()));
        }
    }
    let mut queue = Queue::open(group, "QM2", "L3NO").await;
    group.mqsc("QM1", "ALTER CFSTRUCT(L3NO) CFLEVEL(5) RECOVER(YES)").await;
    queue.put_md(persistent(), patterned(3, 100_000)).await.unwrap();
    assert!(queue.body(Get::new()).await == patterned(3, 100_000));
}

#[tokio::test]
async fn data_set_space_comes_back() {
    let group = &Group::start().await;
    const MEGABYTE: usize = 1 << 20;
    let shrinks_to =
        async |bytes| eventually("the space is freed", async || data_set_bytes(group) <= bytes as u64).await;
    let (mut putter, mut getter) = Queue::pair(group, "SPACE", "DEFPSIST(YES)").await;
    for seed in 0..12 {
        putter.put(patterned(seed, MEGABYTE)).await.unwrap();
    }
    assert!(data_set_bytes(group) >= 12 * MEGABYTE as u64);
    // An uncommitted get keeps its body, and no more than its own segment.
    putter.get(Get::new().syncpoint()).await.unwrap();
    assert_eq!(getter.all(Get::new()).await.len(), 11);
    shrinks_to(4 * MEGABYTE).await;
    putter.back_out().await;
    assert!(getter.body(Get::new()).await == patterned(0, MEGABYTE));

    putter.put_in_unit(patterned(0, MEGABYTE)).await.unwrap();
    putter.back_out().await;
    for name in ["SPACE", "DEV.QUEUE.2"] {
        getter.connection.put1(name, persistent(), PutOptions::NO_SYNCPOINT, patterned(0, MEGABYTE)).await.unwrap();
    }
    putter.disconnect().await;
    getter.disconnect().await;
    group.mqsc("QM3", "CLEAR QLOCAL(SPACE)\nDELETE QLOCAL(DEV.QUEUE.2) PURGE").await;
    shrinks_to(0).await;
}

#[tokio::test]
async fn a_body_is_read_with_its_owner_stopped() {
    let group = &Group::start().await;
    let (mut putter, mut getter) = Queue::pair(group, "ORPHAN", "").await;
    let data_set = data_set_of(group, "QM1").await;
    for (seed, md) in [(1, Md::default()), (2, persistent())] {
        putter.put_md(md, patterned(seed, 200_000)).await.unwrap();
    }
    putter.disconnect().await;
    let owner = group.pid("QM1");
    group.qsg(["stop", "QM1"]).ok().await;
    owner.ended().await;
    for seed in [1, 2] {
        let got = getter.get(Get::new()).await.unwrap();
        assert_eq!((got.token.location(), got.body == patterned(seed, 200_000)), (data_set, true));
    }
    eventually("a peer frees the space", async || data_set_bytes(group) == 0).await;
}

#[tokio::test]
async fn a_message_holds_100_mb() {
    let group = Group::builder().members(2).start().await;
    let (mut putter, mut getter) =
        (Queue::open(&group, "QM1", "DEV.QUEUE.1").await, Queue::open(&group, "QM2", "DEV.QUEUE.1").await);
    let too_long = patterned(1, 104_857_601);
    refused(putter.put(too_long.clone()).await, 2010);
    putter.put_md(persistent(), too_long.slice(1..)).await.unwrap();
    assert!(getter.body(Get::new()).await == too_long[1..]);
    eventually("the space is freed", async || data_set_bytes(&group) == 0).await;
}

async fn start() -> Group {
    let policy = [("SMALL", "1M"), ("CSQTEMPQ", "8K"), ("CSQPAGESET", "16K")]
        .map(|(name, size)| format!("[[structure]]\nname = 'QSG1{name}'\nsize = '{size}'\n"));
    let group = Group::builder().config(&policy.concat()).start().await;
    group.mqsc("QM1", "DEFINE CFSTRUCT(SMALL)").await;
    group
}

#[tokio::test]
async fn each_rule_starts_at_its_threshold() {
    let group = &start().await;
    for (name, member) in [("HOG", "QM1"), ("VICTIM", "QM2"), ("SECOND", "QM1")] {
        group.mqsc(member, &format!("DEFINE QLOCAL({name}) CFSTRUCT(SMALL) DEFPSIST(YES)")).await;
    }
    let (mut hog, mut victim) = (Queue::open(group, "QM1", "HOG").await, Queue::open(group, "QM2", "VICTIM").await);
    // These lengths take 40,704, 10,752 and 1,792 bytes of the structure, and an offloaded or tiny message 768. The
    // counts that stay bring it just over 70%, 80% and 90% of 1M, and the tiny messages to 95%.
    let (mut expected, data_set) = (Vec::new(), data_set_of(group, "QM1").await);
    for (length, stay, offloaded) in [(40_000, 19, 1), (10_000, 7, 1), (1000, 53, 1), (100, 65, 0)] {
        expected.extend([(length, BodyLocation::Structure)].repeat(stay));
        expected.extend([(length, data_set)].repeat(offloaded));
    }
    for &(length, _) in &expected {
        hog.put(patterned(1, length)).await.unwrap();
    }
    assert_eq!(fill(&mut hog, 0).await, 0);
    assert_eq!(fill(&mut Queue::open(group, "QM1", "SECOND").await, 0).await, 54);
    // An empty queue is refused only by a structure that is full.
    for name in (0..13).map(|number| format!("EMPTY.{number}")) {
        group.mqsc("QM1", &format!("DEFINE QLOCAL({name}) CFSTRUCT(SMALL)")).await;
        Queue::open(group, "QM1", &name).await.put("").await.unwrap();
    }
    victim.put_in_unit("the last").await.unwrap();
    for length in [0, 100_000] {
        refused(victim.put(vec![0; length]).await, 2192);
    }
    assert_contains(&group.logged("structure SMALL is full").await, "biggest queue is HOG");
    let status = &group.try_mqsc("QM1", "DISPLAY CFSTATUS(SMALL)").await.objects()[0];
    assert_eq!(["SIZEMAX", "SIZEUSED", "ENTSUSED"].map(|name| status.int(name)), [1024, 100, 215].map(Some));
    victim.connection.put1("DEV.QUEUE.1", persistent(), PutOptions::NO_SYNCPOINT, "elsewhere").await.unwrap();
    victim.commit().await;

    let mut drainer = Queue::open(group, "QM2", "HOG").await;
    let got = drainer.all(Get::new().syncpoint()).await;
    assert_eq!(got.iter().map(|got| (got.length, got.token.location())).collect::<Vec<_>>(), expected);
    assert!(got.iter().all(|got| got.body == patterned(1, got.length)));
    refused(victim.put("").await, 2192);
    drainer.commit().await;
    assert_eq!(victim.drain().await, "the last");
    assert_eq!(location(&mut victim, 40_000).await, BodyLocation::Structure);
}

/// Where a body of this length would be kept now.
async fn location(queue: &mut Queue, length: usize) -> BodyLocation {
    queue.put(vec![0; length]).await.unwrap();
    queue.get(Get::new()).await.unwrap().token.location()
}

#[tokio::test]
async fn the_rules_can_be_changed() {
    let group = &start().await;
    group.mqsc("QM2", "DEFINE QLOCAL(VICTIM) CFSTRUCT(SMALL) DEFPSIST(YES)").await;
    let (mut queue, data_set) = (Queue::open(group, "QM2", "VICTIM").await, data_set_of(group, "QM2").await);
    for rule in 1..=3 {
        group.mqsc("QM1", &format!("ALTER CFSTRUCT(SMALL) OFFLD{rule}TH(0) OFFLD{rule}SZ(8K)")).await;
        assert_eq!(location(&mut queue, 8192 - 390).await, BodyLocation::Structure);
        assert_eq!(location(&mut queue, 8192 - 389).await, data_set);
        group.mqsc("QM1", &format!("ALTER CFSTRUCT(SMALL) OFFLD{rule}SZ(64K)")).await;
        assert_eq!(location(&mut queue, LONGEST_INLINE).await, BodyLocation::Structure);
    }
}

/// Puts until the structure is full, and returns how many messages it took.
pub async fn fill(queue: &mut Queue, length: usize) -> usize {
    for count in 0..1000 {
        if let failure @ Err(_) = queue.put(patterned(1, length)).await {
            refused(failure, 2192);
            return count;
        }
    }
    panic!("{} never filled", queue.handle.name());
}

#[tokio::test]
async fn system_structures_have_sizes_too() {
    let group = &start().await;
    let mut temporary = Queue::open(group, "QM1", "SYSTEM.DEFAULT.MODEL.QUEUE").await;
    assert_eq!(fill(&mut temporary, 0).await, 8 * 1024 / 768);
    group.logged(&format!("biggest queue is {}", temporary.handle.name())).await;
    let (mut first, mut second) = Queue::pair(group, "PAGED", "QSGDISP(GROUP)").await;
    assert_eq!([fill(&mut first, 0).await, fill(&mut second, 0).await], [16 * 1024 * 95 / 100 / 768; 2]);
}

#[tokio::test]
async fn redis_at_its_maxmemory_is_full() {
    let group = &start().await;
    group.mqsc("QM1", "DEFINE CFSTRUCT(ROOMY)").await;
    let (mut putter, _) = Queue::pair(group, "MEMORY", "CFSTRUCT(ROOMY) DEFPSIST(YES)").await;
    let mut redis = group.redis().await;
    let memory: redis::InfoDict = redis::cmd("INFO").arg("memory").query_async(&mut redis).await.unwrap();
    let mut limit = async |bytes: u64| {
        redis::cmd("CONFIG").arg(&["SET", "maxmemory"]).arg(bytes).exec_async(&mut redis).await.unwrap();
    };
    putter.put_in_unit("uncommitted").await.unwrap();
    limit(memory.get::<u64>("used_memory").unwrap() + (2 << 20)).await;
    let count = fill(&mut putter, 50_000).await;
    assert!(count > 0);
    assert_contains(&group.logged("structure ROOMY is full").await, "biggest queue is MEMORY");

    // So low that no draining brings Redis under it.
    limit(1).await;
    putter.commit().await;
    let mut getter = Queue::open(group, "QM2", "MEMORY").await;
    getter.get(Get::new().syncpoint()).await.unwrap();
    getter.back_out().await;
    assert_eq!(getter.body(with(GetOptions::BROWSE_FIRST)).await, "uncommitted");
    getter.get(Get::new().syncpoint()).await.unwrap();
    getter.put_in_unit("a reply").await.unwrap();
    getter.commit().await;
    assert_eq!(getter.all(Get::new()).await.len(), count + 1);
    refused(putter.put("").await, 2192);
    limit(0).await;
    putter.put("room again").await.unwrap();
    assert_eq!(getter.drain().await, "room again");
}
