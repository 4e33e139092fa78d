//! The DISPLAY commands that answer with tables: GROUP and USAGE.

use db2shim::InstanceRow;
use mqsc::{GroupInstance, GroupMember, Message, Reply, UsageType};
use qstore::status::{self, DataSetUsage, MemberState, MemberStatus, Usage};

use super::{figures, page_sets, processors};
use qmgr::member::Member;
use qmgr::mqi::COMMAND_LEVEL;

pub(super) async fn active_members(member: &Member) -> Vec<String> {
    let is_active = |status: &MemberStatus| status.state == MemberState::Active;
    status::members(&member.store).await.into_iter().filter(is_active).map(|status| status.name).collect()
}

pub(super) async fn group(member: &Member, reply: &mut Reply) {
    let mut members = status::members(&member.store).await;
    members.sort_by(|a, b| a.name.cmp(&b.name));
    let row = |other: &MemberStatus| {
        let (status, connection) = match other.state {
            MemberState::Active if other.db2_connected => ("ACTIVE", "ACTIVE"),
            MemberState::Active if other.name == member.name() => ("ACTIVE", "FAILED"),
            MemberState::Active => ("UNKNOWN", "UNKNOWN"),
            MemberState::Inactive => ("INACTIVE", "INACTIVE"),
            MemberState::Failed => ("FAILED", "INACTIVE"),
            MemberState::Created => ("CREATED", "INACTIVE"),
        };
        GroupMember::new(&other.name, other.number.into(), status, COMMAND_LEVEL.unsigned_abs(), connection)
    };
    let (name, rows) = (&member.config().group, members.iter().map(row).collect::<Vec<_>>());
    reply.group(name, &rows);
    for row in &rows {
        reply.figures(figures::member(name, row));
    }
    reply.instances(&instances(member));
    if members.iter().any(|other| !other.db2_connected) {
        reply.say(Message::Warning, "Postgres cannot be reached, so definitions cannot change");
    }
    if let Some(mirror) = qstore::mirror::Status::through(&member.store).await {
        reply.say(Message::Note, mirror);
    }
}

/// The instances of each member that has a standby, or whose active one was a standby.
fn instances(member: &Member) -> Vec<GroupInstance> {
    let all = &member.store.view().records.instances;
    let is_shown = |it: &&InstanceRow| all.iter().any(|other| other.member == it.member && other.seen.is_some());
    let row = |it: &InstanceRow| GroupInstance {
        name: it.member.clone(),
        is_active: it.is_active,
        host: it.at.host.clone(),
        process: it.at.process,
        address: it.at.listen.clone(),
    };
    let mut shown: Vec<_> = all.iter().filter(is_shown).map(row).collect();
    shown.sort_by_key(|it| (it.name.clone(), !it.is_active));
    shown
}

pub(super) async fn usage(member: &Member, report: UsageType, page_set: Option<i64>, reply: &mut Reply) {
    if report == UsageType::Cpu {
        return processors::usage(member, reply).await;
    }
    let usage = status::usage(&member.store).await;
    let wants = |part| report == part || report == UsageType::All;
    if wants(UsageType::PageSet) {
        page_sets::usage(member, page_set, reply).await;
    }
    if wants(UsageType::DataSet) {
        log_usage(&usage, reply);
    }
    if wants(UsageType::Smds) {
        data_set_usage(&usage, reply);
    }
}

fn log_usage(usage: &Usage, reply: &mut Reply) {
    let files = usage.log_files.iter().map(|(path, bytes)| [kilobytes(*bytes), path.display().to_string()]);
    reply.say(Message::LogUsage, "Data set usage ...");
    reply.report(format!(" Restart RBA {:016X}, latest RBA {:016X}", usage.log_floor, usage.log.forced));
    reply.report(format!(" Since start: {} records, {} forces", usage.log.records, usage.log.forces));
    reply.table(["Size KB", "Log file"], files.collect());
    reply.report("End of data set report");
    let oldest = usage.log_files.first().map(|(path, _)| path.display().to_string());
    reply.figures(figures::log_usage(oldest.unwrap_or_default(), usage.log_floor));
}

fn data_set_usage(usage: &Usage, reply: &mut Reply) {
    let rows = usage.data_sets.iter().map(|DataSetUsage { structure, messages, bytes, used_bytes }| {
        [structure.clone(), messages.to_string(), kilobytes(*bytes), kilobytes(*used_bytes)]
    });
    reply.say(Message::DataSetUsage, "SMDS usage ...");
    reply.table(["Structure", "Offloaded", "Total KB", "Used KB"], rows.collect());
    reply.report("End of SMDS report");
    for data_set in &usage.data_sets {
        reply.figures(figures::data_set(data_set));
    }
}

fn kilobytes(bytes: u64) -> String {
    bytes.div_ceil(1024).to_string()
}
