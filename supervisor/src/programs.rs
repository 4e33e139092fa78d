//! Finds the installed Postgres and Redis, or says how to install them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};

const MIN_POSTGRES: u32 = 15;
const MIN_REDIS: u32 = 7;
/// Where `scripts/up` puts the servers for a user who can't install packages, under the home directory.
const TOOLS: &str = ".local/share/qsg/tools";

/// A package manager's command, and its packages for Postgres and for Redis.
type Installer = (&'static str, &'static str, &'static str);

const INSTALLERS: [Installer; 5] = [
    ("apt-get install -y", "postgresql", "redis-server"),
    ("dnf install -y", "postgresql-server", "valkey"),
    ("zypper install -y", "postgresql-server", "valkey"),
    ("pacman -S", "postgresql", "valkey"),
    ("apk add", "postgresql", "valkey"),
];

/// The directory of `initdb` and `postgres`, at the major version `needed` if existing data calls for one.
pub fn postgres(needed: Option<u32>) -> Result<PathBuf> {
    // Distributions keep the server off the PATH, in a directory for each version.
    let mut versioned = Vec::new();
    for (parent, prefix) in [("/usr/lib/postgresql", ""), ("/usr/lib", "postgresql"), ("/usr", "pgsql-")] {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(prefix) {
                versioned.push(entry.path().join("bin"));
            }
        }
    }
    versioned.sort_by(|a, b| b.cmp(a));
    let fits = |major| needed.map_or(major >= MIN_POSTGRES, |needed| major == needed);
    let mut directories = search_path().chain(versioned).filter(|directory| directory.join("initdb").is_file());
    directories.find(|directory| major_version(&directory.join("postgres")).is_some_and(fits)).ok_or_else(|| {
        let command = install_command(|(_, postgres, _)| postgres);
        match needed {
            Some(major) => anyhow!(
                "the data directory was made by Postgres {major}, which is not installed. Install that version \
                 (on Debian or Ubuntu: apt-get install -y postgresql-{major}), or use another --data"
            ),
            None => anyhow!("Postgres {MIN_POSTGRES} or later is not installed. Install it with:\n    {command}"),
        }
    })
}

/// The program of Redis or Valkey.
pub fn redis() -> Result<PathBuf> {
    let mut programs = search_path().flat_map(|path| ["redis-server", "valkey-server"].map(|name| path.join(name)));
    programs.find(|program| major_version(program).is_some_and(|major| major >= MIN_REDIS)).ok_or_else(|| {
        let command = install_command(|(_, _, redis)| redis);
        anyhow!("neither Redis {MIN_REDIS} or later nor Valkey is installed. Install one with:\n    {command}")
    })
}

fn search_path() -> impl Iterator<Item = PathBuf> {
    let path: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let tools = std::env::home_dir().map(|home| home.join(TOOLS).join("bin"));
    path.into_iter().chain(tools).filter_map(|directory| std::path::absolute(directory).ok())
}

fn major_version(program: &Path) -> Option<u32> {
    let output = program.is_file().then(|| Command::new(program).arg("--version").output())?.ok()?;
    first_number(&String::from_utf8_lossy(&output.stdout))
}

fn first_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

fn install_command(package: fn(Installer) -> &'static str) -> String {
    let installed = |(command, ..): &Installer| {
        let program = command.split(' ').next().unwrap_or(command);
        ["/usr/bin", "/sbin"].iter().any(|directory| Path::new(directory).join(program).exists())
    };
    let sudo = if nix::unistd::geteuid().is_root() { "" } else { "sudo " };
    match INSTALLERS.into_iter().find(installed) {
        Some(installer) => format!("{sudo}{} {}", installer.0, package(installer)),
        None => format!("micromamba create -y -p ~/{TOOLS} -c conda-forge postgresql redis-server"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_from_each_programs_own_wording() {
        assert_eq!(first_number("postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)"), Some(15));
        assert_eq!(first_number("postgres (PostgreSQL) 19beta1"), Some(19));
        assert_eq!(first_number("Valkey server v=8.1.0 sha=00000000:0 malloc=jemalloc-5.3.0"), Some(8));
    }

    #[test]
    fn data_from_another_postgres_names_the_version_to_install() {
        assert!(postgres(Some(3)).unwrap_err().to_string().contains("apt-get install -y postgresql-3"));
    }
}
