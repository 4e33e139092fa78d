//! START and STOP SERVICE, and DISPLAY SVSTATUS.

use mqsc::{Attr, Message, ObjectType, Reply, Row, Subject};

use super::failure::Failure;
use super::locate;
use super::rows::set_moment;
use qmgr::agents::services::{self, Error, Server};
use qmgr::member::Member;

/// `MQRCCF_*`.
const SERVICE_RUNNING: i32 = 3251;
const SERVICE_STOPPED: i32 = 3253;
const NO_START_CMD: i32 = 3262;
const NO_STOP_CMD: i32 = 3263;

pub(super) async fn control(
    member: &Member,
    name: &str,
    start: bool,
    ignores_state: bool,
    reply: &mut Reply,
) -> Result<(), Failure> {
    let definition = locate::find_private(member, ObjectType::Service, name);
    let outcome = if start {
        let definition = definition?;
        member.store.end_stop(|running| &mut running.stopped_services, name).await?;
        let started = services::start(&member.services, &definition).await;
        started.map(|process| format!("started on {}, as process {process}", member.name()))
    } else {
        let definition = definition.or_else(|failure| member.services.running(name).ok_or(failure))?;
        services::stop(&member.services, &definition).await.map(|()| format!("stopped on {}", member.name()))
    };
    let done = match outcome {
        Ok(done) => done,
        Err(error @ (Error::Running(_) | Error::NotRunning)) if ignores_state => error.to_string(),
        Err(error) => return Err(failure(name, start, &error, reply)),
    };
    reply.say(Message::Note, format!("SERVICE ({name}): {done}"));
    Ok(())
}

pub(super) fn statuses(member: &Member) -> Vec<Row> {
    let row = |Server { definition, process, started, is_stopping }| {
        let status = if is_stopping { "STOPPING" } else { "RUNNING" };
        let mut attrs = definition.attrs.clone().with(Attr::Status, status).with(Attr::Pid, i64::from(process));
        set_moment(&mut attrs, [Attr::Startda, Attr::Startti], Some(started));
        Row { subject: Subject::ServiceStatus, name: definition.name.clone(), attrs }
    };
    member.services.servers().into_iter().map(row).collect()
}

fn failure(name: &str, start: bool, error: &Error, reply: &mut Reply) -> Failure {
    let (message, reason) = match error {
        Error::Running(_) => (Message::InUse, Some(SERVICE_RUNNING)),
        Error::NotRunning => (Message::NotAllowed, Some(SERVICE_STOPPED)),
        Error::NoStartCommand => (Message::BadValue, Some(NO_START_CMD)),
        Error::NoStopCommand => (Message::BadValue, Some(NO_STOP_CMD)),
        Error::NotAllowed(_) => (Message::NotAllowed, None),
        Error::Failed(_) => (Message::Unavailable, None),
    };
    if let Some(reason) = reason {
        reply.fail_with(reason);
    }
    let hint = (!start && reason.is_none()).then(|| "Its programs were ended by a signal instead".to_owned());
    Failure { hint, ..Failure::new(message, format!("SERVICE ({name}): {error}")) }
}
