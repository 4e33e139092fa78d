//! What the commands do on a terminal: the MQSC prompt, the password prompt and the progress bar.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use nix::pty::{Winsize, openpty};

use crate::harness::{Group, Qsg, Running, assert_contains, eventually};

const QUEUE: &str = "DEV.QUEUE.1";

/// A command on a terminal of its own.
struct Terminal {
    running: Running,
    keyboard: File,
    unread: Arc<Mutex<String>>,
}

impl Terminal {
    fn run(group: &Group, arguments: &[&str]) -> Self {
        let pty = openpty(&Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        let in_own_session = ["--ctty", env!("CARGO_BIN_EXE_qsg")].into_iter().chain(arguments.iter().copied());
        let command = Qsg::of_program("setsid".as_ref(), &group.path(""), in_own_session);
        let mut command = command.env("TERM", "xterm").env("XDG_STATE_HOME", group.path("state"));
        let end = || pty.slave.try_clone().unwrap();
        command.command.stdin(end()).stdout(end()).stderr(end());

        let mut screen = File::from(pty.master);
        let (keyboard, unread) = (screen.try_clone().unwrap(), Arc::new(Mutex::new(String::new())));
        let shown = unread.clone();
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut bytes) {
                shown.lock().unwrap().push_str(&String::from_utf8_lossy(&bytes[..count]));
            }
        });
        Self { running: command.spawn(), keyboard, unread }
    }

    /// Waits for `text`, and forgets the screen up to its end.
    async fn expect(&self, text: &str) {
        eventually(&format!("the terminal shows {text:?}"), async || {
            let mut unread = self.unread.lock().unwrap();
            unread.find(text).map(|at| drop(unread.drain(..at + text.len()))).is_some()
        })
        .await;
    }

    async fn answer(&mut self, prompt: &str, keys: &str) {
        self.expect(prompt).await;
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    async fn exit_code(mut self) -> Option<i32> {
        self.running.finish().await.code
    }
}

#[tokio::test]
async fn the_prompt_completes_remembers_and_reconnects() {
    let group = Group::builder().members(1).start().await;
    let mut terminal = Terminal::run(&group, &["mqsc", "QM1"]);
    terminal.answer("QM1> ", "defi\tqloc\tTYPED) +\r").await;
    terminal.answer("   > ", "maxde\t7)\r").await;
    terminal.expect("' DEFINE QLOCAL' NORMAL COMPLETION").await;
    group.kill("QM1").await;
    group.serving("QM1").await;
    terminal.answer("QM1> ", "dis q(TYPED) maxdepth\r").await;
    terminal.expect("MAXDEPTH(7)").await;
    terminal.answer("QM1> ", "end\r").await;
    assert_eq!(terminal.exit_code().await, Some(0));

    let mut terminal = Terminal::run(&group, &["mqsc", "QM1"]);
    terminal.answer("QM1> ", "\x1b[A\r").await;
    terminal.expect("MAXDEPTH(7)").await;
    terminal.answer("QM1> ", "\x04").await;
    assert_eq!(terminal.exit_code().await, Some(0));
}

#[tokio::test]
async fn a_password_is_asked_for() {
    let group = Group::builder().members(1).env("MQ_ADMIN_PASSWORD", "secret").start().await;
    let mut terminal = Terminal::run(&group, &["status", "--user", "admin"]);
    terminal.answer("Password for admin: ", "secret\n").await;
    terminal.expect(QUEUE).await;
    assert_eq!(terminal.exit_code().await, Some(0));
}

#[tokio::test]
async fn a_large_file_has_a_progress_bar_and_is_kept_off_the_screen() {
    let group = Group::builder().members(1).start().await;
    let large = vec![0; 8 << 20];
    fs::write(group.path("in.bin"), &large).unwrap();
    let put = Terminal::run(&group, &["put", QUEUE, "--file", "in.bin"]);
    put.expect("/8.00 MiB").await;
    assert_eq!(put.exit_code().await, Some(0));

    let get = Terminal::run(&group, &["get", QUEUE]);
    get.expect("Use --output FILE").await;
    assert_eq!(get.exit_code().await, Some(1));
    assert_contains(&group.qsg(["browse", QUEUE]).ok().await, "1 message on");

    let get = Terminal::run(&group, &["get", QUEUE, "--output", "out.bin"]);
    get.expect("/8.00 MiB").await;
    assert_eq!(get.exit_code().await, Some(0));
    assert!(fs::read(group.path("out.bin")).unwrap() == large);
}

#[tokio::test]
async fn a_clients_text_does_not_drive_the_terminal_and_reaches_a_pipe_as_it_is() {
    const HOSTILE: &str = "a\x1b[2J\u{9b}\nb";
    let group = Group::builder().members(1).start().await;
    let mut connection = group.connector("QM1").application(HOSTILE).connect().await.unwrap();
    let queue = connection.open(QUEUE, qclient::OpenOptions::OUTPUT).await.unwrap();
    let md = qclient::Md { format: "MQSTR".into(), ccsid: 1208, ..Default::default() };
    for _ in 0..3 {
        connection.put(&queue, md.clone(), qclient::PutOptions::NO_SYNCPOINT, HOSTILE).await.unwrap();
    }
    let displays = format!("DISPLAY CONN(*) ALL\nDISPLAY CHSTATUS(*) ALL\nDISPLAY QSTATUS({QUEUE}) TYPE(HANDLE) ALL");
    assert_eq!(group.mqsc("QM1", &displays).await.matches("(a?[2J??b").count(), 3);

    let commands: [&[&str]; 4] = [
        &["unload", QUEUE],
        &["browse", QUEUE],
        &["get", QUEUE, "--count", "1"],
        &["get", QUEUE, "--count", "1", "--raw"],
    ];
    for arguments in commands {
        let terminal = Terminal::run(&group, arguments);
        terminal.expect(if arguments[0] == "browse" { "a\\u{1b}[2J\\u{9b}" } else { "a\\u001b[2J\\u009b" }).await;
        let screen = terminal.unread.clone();
        assert_eq!(terminal.exit_code().await, Some(0));
        assert!(!screen.lock().unwrap().contains("\x1b[2J"), "{arguments:?}");
    }
    assert_contains(&group.qsg(["unload", QUEUE]).ok().await, "a\x1b[2J\u{9b}");
    assert_eq!(group.qsg(["get", QUEUE]).ok().await, format!("{HOSTILE}\n"));
}
