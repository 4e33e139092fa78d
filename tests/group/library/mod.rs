//! C programs on the MQI library, each under valgrind.
//!
//! These tests are ignored unless asked for, as they need the library: `QSG_MQI` names what `scripts/install-mqi` made.

mod calls;
mod connecting;

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::harness::{Group, Qsg};

const CHANNEL: &str = "DEV.APP.SVRCONN";

/// One of the C programs beside this file, built in a directory of its own, which is also its home.
struct Program(TempDir);

fn prefix() -> PathBuf {
    std::env::var_os("QSG_MQI").expect("QSG_MQI does not name an installed MQI library").into()
}

/// A member's address, as IBM's settings have it.
fn connection_name(group: &Group, member: &str) -> String {
    format!("localhost({})", group.address(member).port())
}

impl Program {
    async fn build(name: &str) -> Self {
        let (directory, prefix) = (tempfile::tempdir().unwrap(), prefix().display().to_string());
        let source = format!("{}/tests/group/library/{name}.c", env!("CARGO_MANIFEST_DIR"));
        let places = [format!("-I{prefix}/inc"), format!("-L{prefix}/lib64"), format!("-Wl,-rpath,{prefix}/lib64")];
        let arguments = ["-g", "-Wall", "-Wextra", "-Werror", "-pthread", "-o", "program", &source, "-lmqic_r"];
        Qsg::of_program("cc".as_ref(), directory.path(), places.iter().map(String::as_str).chain(arguments)).ok().await;
        Self(directory)
    }

    fn directory(&self) -> &Path {
        self.0.path()
    }

    fn command(&self, arguments: &[&str]) -> Qsg {
        let checks = [
            "-q",
            "--error-exitcode=99",
            "--leak-check=full",
            "--show-leak-kinds=definite",
            "--errors-for-leak-kinds=definite",
            "./program",
        ];
        Qsg::of_program("valgrind".as_ref(), self.directory(), checks.iter().chain(arguments))
            .env("HOME", self.directory())
            .env("MQSERVER", "")
    }

    /// The program, with `MQSERVER` naming these members.
    fn against(&self, group: &Group, members: &[&str]) -> Qsg {
        let names: Vec<_> = members.iter().map(|member| connection_name(group, member)).collect();
        self.command(&[]).env("MQSERVER", format!("{CHANNEL}/TCP/{}", names.join(",")))
    }
}
