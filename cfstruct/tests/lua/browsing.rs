//! Reading a list without locking: browse marks, surveys for selectors, and scans for backups.

use cfstruct::{Cursor, Header, Marked, Marker, Marking, OpenMode, Progress, Search};

use crate::harness::*;

#[test]
fn a_shared_mark_hides_a_message_from_cooperating_handles_until_its_get_is_backed_out() {
    scenario(async |structure| {
        let (member, other) = (structure.member(1), structure.member(2));
        member.send_all(QUEUE, &["first", "second"]).await;
        for it in [&member, &other] {
            it.open_handle(QUEUE, 1, OpenMode { cooperates: true, ..OpenMode::default() }).await.unwrap();
        }
        let first_unmarked = async |cooperates| {
            let search = Search { unmarked_for: Some(Marker { handle: 1, cooperates }), ..Search::default() };
            text(&other.find(QUEUE, &search).await.unwrap())
        };
        let first = member.browse(QUEUE).await[0].header;
        let shared = Marking { shared: Some(true), ..Marking::default() };

        assert_eq!(member.mark(&first, 1, shared, 1).await.unwrap(), Marked::Done);
        assert_eq!(member.mark(&first, 1, shared, 1).await.unwrap(), Marked::Done, "as if it were resent");
        assert_eq!(other.mark(&first, 1, shared, 1).await.unwrap(), Marked::Taken);
        assert_eq!([first_unmarked(true).await, first_unmarked(false).await], ["second", "first"]);

        member.back_out(&[member.lock_first(QUEUE).await.header.id]).await.unwrap();
        assert_eq!(first_unmarked(true).await, "first");
    });
}

#[test]
fn a_survey_returns_a_message_that_is_committed_before_its_position() {
    scenario(async |structure| {
        let member = structure.member(1);
        let late = member.put_text(QUEUE, "late").await;
        member.send_all(QUEUE, &["a", "b"]).await;
        let (search, mut progress) = (Search { waiting: true, ..Search::default() }, Progress::default());
        let mut next_page = async || {
            let page = member.survey(QUEUE, &search, &progress, 1).await.unwrap().unwrap();
            progress = page.progress;
            page.entries.iter().map(text).collect::<Vec<_>>()
        };
        assert_eq!(next_page().await, ["a"]);

        member.commit(&[late]).await.unwrap();

        assert_eq!(next_page().await, ["late", "b"]);
        assert_eq!(next_page().await, [""; 0]);
    });
}

#[test]
fn a_scan_loaded_into_a_new_structure_restores_the_committed_persistent_messages() {
    let server = Server::start();
    block_on(async {
        let (old, new) = (server.new_structure().await.member(1), server.new_structure().await.member(1));
        old.send_all(QUEUE, &["locked", "visible"]).await;
        old.send(Header { persistent: false, ..old.header(QUEUE) }, "not persistent").await;
        old.put_text(QUEUE, "uncommitted").await;
        old.lock_first(QUEUE).await;

        let mut cursor = Some(Cursor::default());
        while let Some(from) = cursor {
            let (entries, next) = old.scan(from).await.unwrap();
            // The second is as if the first were resent.
            for _ in 0..2 {
                new.load(entries.iter().rev().cloned().collect()).await.unwrap();
            }
            cursor = next;
        }

        assert_eq!(new.texts(QUEUE).await, ["locked", "visible"]);
        assert_eq!(new.counts(QUEUE).await, (2, 0, 0));
    });
}
