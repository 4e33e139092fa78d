//! The manual's lists keep up with the code, and its links lead somewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use qclient::Reason;

use super::{in_project, read};
use crate::failures::files;
use crate::harness::Qsg;

fn paths(directory: &str, extension: &str) -> Vec<PathBuf> {
    let all = files(&in_project(directory)).into_iter().map(|(path, _)| path);
    all.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

#[test]
fn every_reason_that_the_code_names_is_explained_under_its_number() {
    let page = read("docs/reference/reasons.md");
    let row = |line: &str| {
        let mut cells = line.strip_prefix('|')?.split('|').map(str::trim);
        Some((cells.next()?.parse::<i32>().ok()?, cells.next()?.trim_matches('`').to_owned()))
    };
    let listed: BTreeMap<_, _> = page.lines().filter_map(row).collect();
    for (&number, name) in &listed {
        assert_eq!(Reason(number).name(), format!("MQRC_{name}"));
    }

    let mut missing = BTreeSet::new();
    for path in
        ["mqwire/src", "qclient/src", "qmgr/src", "qstore/src"].into_iter().flat_map(|directory| paths(directory, "rs"))
    {
        let code = read(path);
        let constant = |rest: &str| rest.chars().take_while(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_')).collect();
        missing.extend::<Vec<String>>(code.split("Reason::").skip(1).map(constant).collect());
    }
    missing.retain(|name| name.len() > 1 && name != "NONE" && !listed.values().any(|listed| listed == name));
    assert!(missing.is_empty(), "docs/reference/reasons.md lacks {missing:?}");
}

#[tokio::test]
async fn every_command_is_in_its_table() {
    let help = Qsg::new(&in_project(""), ["--help"]).ok().await;
    let commands = read("docs/reference/commands.md");
    let listing = help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    for name in listing.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()) {
        assert!(name == "help" || commands.contains(&format!("`qsg {name}")), "commands.md lacks `qsg {name}`");
    }
}

/// The README lists the guides and the indexes, and each index lists the other pages of its folder.
#[test]
fn every_page_is_in_its_index() {
    let root = in_project("");
    for page in paths("docs", "md") {
        let folder = page.parent().unwrap();
        let is_in_readme = folder.ends_with("docs") || page.ends_with("README.md");
        let base = if is_in_readme { root.as_path() } else { folder };
        let index = base.join("README.md");
        let link = format!("({})", page.strip_prefix(base).unwrap().display());
        assert!(read(&index).contains(&link), "{} lacks {link}", index.display());
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |line: &str| {
        let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        Some(title.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""))
    };
    let mut broken = Vec::new();
    for page in paths("docs", "md").into_iter().chain(["README.md", "ARCHITECTURE.md", "CHANGELOG.md"].map(in_project))
    {
        let text = read(&page);
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || read(&target).lines().filter_map(anchor).any(|found| found == heading);
            if !target.exists() || !heading.is_empty() && !has_heading() {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
