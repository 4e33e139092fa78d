//! MQCONN, MQCONNX and MQDISC.

use std::io::Write;
use std::sync::Arc;

use mqwire::constants::NAME_LENGTH;
use mqwire::protocol::Credentials;
use mqwire::{ConnectOptions, Reason};
use qproto::{Failure, address};

use super::consume;
use crate::config::{self, Definition, KeyStore, Reconnection, Request};
use crate::connection::{Connection, Sharing, Thread};
use crate::entry::Address;
use crate::link::Link;
use crate::mq::{self, cd, cno, csp, sco};
use crate::structure::{Structure, trimmed};
use crate::{Outcome, dispatcher, registry, require};

/// The longest user, password, URL or peer name.
const MAX_TEXT_BYTES: usize = 4096;

pub fn connect(name: Address, hconn: Address) -> Outcome {
    connect_as(name, None, hconn)
}

pub fn connect_with(name: Address, options: Address, hconn: Address) -> Outcome {
    hconn.inspect(|place| place.set_long(0, mq::MQHC_UNUSABLE_HCONN));
    connect_as(name, Some(Structure::of(options, cno::LAYOUT, mq::MQRC_CNO_ERROR)?), hconn)
}

fn connect_as(name: Address, mut given: Option<Structure>, hconn: Address) -> Outcome {
    let hconn = hconn.ok_or(Reason::HCONN_ERROR)?;
    hconn.set_long(0, mq::MQHC_UNUSABLE_HCONN);
    let queue_manager = trimmed(&name.ok_or(Reason::Q_MGR_NAME_ERROR)?.string(0, NAME_LENGTH));
    let mut request = Request { queue_manager, ..Request::default() };
    given.iter().try_for_each(|given| read_options(given, &mut request)).map_err(report)?;
    let sharing = sharing_of(request.options)?;
    let destination = config::resolve(request).map_err(report)?;

    let (identity, ccsid) = (destination.identity(), destination.ccsid);
    let is_same = |other: &Arc<Connection>| {
        other.sharing == sharing && other.identity == identity && other.state().trouble == Reason::NONE
    };
    if let Sharing::None(_) = sharing
        && let Some(existing) = registry::connections().into_iter().find(is_same)
    {
        hconn.set_long(0, existing.hconn);
        return Ok(Some(Reason::ALREADY_CONNECTED));
    }
    let number = registry::next_connection().ok_or(mq::MQRC_MAX_CONNS_LIMIT_REACHED)?;
    let link = Link::connect(destination).map_err(|failure| match failure.reason {
        mq::MQRC_SSL_INITIALIZATION_ERROR | mq::MQRC_SSL_PEER_NAME_MISMATCH => report(failure),
        reason => reason,
    })?;
    given.iter_mut().for_each(|given| given.set_octets(cno::ConnectionId, &link.session.id()));
    registry::add_connection(number, Arc::new(Connection::new(number, link, sharing, identity, ccsid)));
    hconn.set_long(0, number);
    Ok(None)
}

/// Says on standard error what a reason code can't: which setting or file is wrong, and how.
fn report(Failure { reason, detail }: Failure) -> Reason {
    if !detail.is_empty() {
        let detail = detail.replace(char::is_control, "?");
        let _ = writeln!(std::io::stderr(), "OpenQSG: MQCONN fails with reason {}: {detail}", reason.0);
    }
    reason
}

fn sharing_of(options: ConnectOptions) -> Result<Sharing, Reason> {
    let sharing =
        ConnectOptions::HANDLE_SHARE_NONE | ConnectOptions::HANDLE_SHARE_BLOCK | ConnectOptions::HANDLE_SHARE_NO_BLOCK;
    let reconnection = ConnectOptions::RECONNECT | ConnectOptions::RECONNECT_Q_MGR | ConnectOptions::RECONNECT_DISABLED;
    let are_apart = [sharing, reconnection].iter().all(|set| (options & *set).bits().count_ones() <= 1);
    require(are_apart && ConnectOptions::all().contains(options), Reason::OPTIONS_ERROR)?;
    Ok(match options & sharing {
        ConnectOptions::HANDLE_SHARE_BLOCK => Sharing::Block,
        ConnectOptions::HANDLE_SHARE_NO_BLOCK => Sharing::NoBlock,
        _ => Sharing::None(Thread::current()),
    })
}

/// A failure that its reason code explains.
fn plain(reason: Reason) -> Failure {
    Failure::new(reason, "")
}

fn read_options(given: &Structure, request: &mut Request) -> Result<(), Failure> {
    let part = |pointer, offset, layout, error| {
        Structure::optional(given.locate(pointer, offset), layout, error).map_err(plain)
    };
    request.options = ConnectOptions::from_bits_retain(given.options(cno::Options));
    request.tag = Some(given.octets(cno::ConnTag));
    request.application = given.text(cno::ApplName);
    let url = given.text_at(given.locate(cno::CCDTUrlPtr, cno::CCDTUrlOffset), cno::CCDTUrlLength, MAX_TEXT_BYTES);
    request.table = url.ok_or_else(|| plain(mq::MQRC_CCDT_URL_ERROR))?;
    if let Some(channel) = part(cno::ClientConnPtr, cno::ClientConnOffset, cd::LAYOUT, mq::MQRC_CD_ERROR)?
        && !request.options.contains(ConnectOptions::CD_FOR_OUTPUT_ONLY)
        && !channel.text(cd::ChannelName).is_empty()
    {
        request.definition = Some(read_definition(&channel)?);
        let (user, password) = (channel.text(cd::UserIdentifier), channel.text(cd::Password));
        request.credentials = (!password.is_empty()).then_some(Credentials { user, password });
    }
    if let Some(security) = part(cno::SecurityParmsPtr, cno::SecurityParmsOffset, csp::LAYOUT, mq::MQRC_CSP_ERROR)? {
        request.credentials = read_credentials(&security)?.or(request.credentials.take());
    }
    if let Some(tls) = part(cno::SSLConfigPtr, cno::SSLConfigOffset, sco::LAYOUT, mq::MQRC_SCO_ERROR)? {
        request.key_store = read_key_store(&tls)?;
    }
    Ok(())
}

fn read_definition(given: &Structure) -> Result<Definition, Failure> {
    let invalid = || plain(mq::MQRC_CD_ERROR);
    let short_name = || given.text(cd::ShortConnectionName);
    let names = Some(given.text(cd::ConnectionName)).filter(|names| !names.is_empty()).unwrap_or_else(short_name);
    let exits = [cd::SecurityExit, cd::SendExit, cd::ReceiveExit].map(|field| given.text(field));
    Ok(Definition {
        channel: given.text(cd::ChannelName),
        addresses: address::list(&names),
        max_message_length: Some(usize::try_from(given.long(cd::MaxMsgLength)).map_err(|_| invalid())?),
        cipher_spec: given.text(cd::SSLCipherSpec),
        peer_name: given
            .text_at(given.pointer(cd::SSLPeerNamePtr), cd::SSLPeerNameLength, MAX_TEXT_BYTES)
            .ok_or_else(invalid)?,
        certificate_label: given.text(cd::CertificateLabel),
        reconnection: match given.long(cd::DefReconnect) {
            mq::MQRCN_YES => Reconnection::Yes,
            mq::MQRCN_Q_MGR => Reconnection::Qmgr,
            mq::MQRCN_DISABLED => Reconnection::Disabled,
            _ => Reconnection::No,
        },
        has_exits: exits.iter().any(|name| !name.is_empty())
            || given.long(cd::SendExitsDefined) > 0
            || given.long(cd::ReceiveExitsDefined) > 0,
    })
}

fn read_credentials(given: &Structure) -> Result<Option<Credentials>, Failure> {
    let text = |pointer, offset, length| {
        given.text_at(given.locate(pointer, offset), length, MAX_TEXT_BYTES).ok_or_else(|| plain(mq::MQRC_CSP_ERROR))
    };
    match given.long(csp::AuthenticationType) {
        mq::MQCSP_AUTH_NONE => Ok(None),
        mq::MQCSP_AUTH_USER_ID_AND_PWD => {
            let user = text(csp::CSPUserIdPtr, csp::CSPUserIdOffset, csp::CSPUserIdLength)?;
            let password = text(csp::CSPPasswordPtr, csp::CSPPasswordOffset, csp::CSPPasswordLength)?;
            Ok((!user.is_empty()).then_some(Credentials { user, password }))
        }
        mq::MQCSP_AUTH_ID_TOKEN => {
            Err(Failure::new(Reason::FUNCTION_NOT_SUPPORTED, "a member takes no token: give a user and a password"))
        }
        _ => Err(plain(mq::MQRC_CSP_ERROR)),
    }
}

fn read_key_store(given: &Structure) -> Result<KeyStore, Failure> {
    let demands = [
        (!given.text(sco::CryptoHardware).is_empty(), "CryptoHardware"),
        (given.long(sco::AuthInfoRecCount) > 0, "AuthInfoRecCount"),
        (given.long(sco::FipsRequired) == mq::MQSSL_FIPS_YES, "FipsRequired"),
        (given.long(sco::EncryptionPolicySuiteB) > mq::MQ_SUITE_B_NONE, "EncryptionPolicySuiteB"),
    ];
    if let Some((_, field)) = demands.iter().find(|(is_set, _)| *is_set) {
        return Err(Failure::new(mq::MQRC_SCO_ERROR, format_args!("{field} in the MQSCO is not supported")));
    }
    let place = given.locate(sco::KeyRepoPasswordPtr, sco::KeyRepoPasswordOffset);
    let password =
        given.text_at(place, sco::KeyRepoPasswordLength, MAX_TEXT_BYTES).ok_or_else(|| plain(mq::MQRC_SCO_ERROR))?;
    Ok(KeyStore { path: given.text(sco::KeyRepository), password, label: given.text(sco::CertificateLabel) })
}

pub fn disconnect(hconn: Address) -> Outcome {
    let hconn = hconn.ok_or(Reason::HCONN_ERROR)?;
    let connection = Connection::find(hconn.long(0))?;
    require(!connection.state().is_dispatcher(), Reason::ENVIRONMENT_ERROR)?;
    consume::stop(&connection)?;
    let callbacks = std::mem::take(&mut connection.state().callbacks);
    for callback in callbacks.consumers.values().map(|consumer| &consumer.callback).chain(&callbacks.handler) {
        dispatcher::invoke_if(&connection, callback, mq::MQCBDO_DEREGISTER_CALL, mq::MQCBCT_DEREGISTER_CALL);
    }
    let outcome = connection.lease()?.disconnect();
    registry::remove_connection(connection.hconn);
    hconn.set_long(0, mq::MQHC_UNUSABLE_HCONN);
    outcome
}
