//! Finds where a connection leads and with what settings, from the call, the environment and the client's files.

mod ini;
mod key_store;
mod table;

use std::path::PathBuf;
use std::time::Duration;

use mqsc::access::PeerPattern;
use mqtls::{CipherSpec, Tls};
use mqwire::constants::{MAX_MSG_LENGTH, ccsid};
use mqwire::protocol::Credentials;
use mqwire::{ConnectOptions, Reason};
use qproto::{Failure, Reconnect, Settings, address};

use self::ini::Ini;
pub(crate) use self::key_store::KeyStore;
use crate::mq;

/// How long one address gets to accept a connection, unless `mqclient.ini` says otherwise.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_DIRECTORY: &str = "/var/mqm";
const DEFAULT_TABLE: &str = "AMQCLCHL.TAB";

/// What MQCONN or MQCONNX gives. Empty text is not given.
#[derive(Default)]
pub(crate) struct Request {
    pub queue_manager: String,
    pub options: ConnectOptions,
    pub tag: Option<[u8; 128]>,
    pub application: String,
    pub definition: Option<Definition>,
    /// The URL of a channel table.
    pub table: String,
    pub credentials: Option<Credentials>,
    pub key_store: KeyStore,
}

/// A client-connection channel. Empty text is not given.
#[derive(Default)]
pub(crate) struct Definition {
    pub channel: String,
    pub addresses: Vec<String>,
    pub max_message_length: Option<usize>,
    pub cipher_spec: String,
    pub peer_name: String,
    pub certificate_label: String,
    pub reconnection: Reconnection,
    pub has_exits: bool,
}

/// DEFRECON.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Reconnection {
    #[default]
    No,
    Yes,
    Qmgr,
    Disabled,
}

impl Reconnection {
    fn named(word: &str) -> Option<Self> {
        let words = [("no", Self::No), ("yes", Self::Yes), ("qmgr", Self::Qmgr), ("disabled", Self::Disabled)];
        words.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(word)).map(|(_, value)| value)
    }
}

pub(crate) struct Destination {
    /// In the order in which to try them.
    pub routes: Vec<Route>,
    pub connect_timeout: Duration,
    pub reconnect: Option<Reconnect>,
    pub ccsid: i32,
}

pub(crate) struct Route {
    pub settings: Settings,
    pub addresses: Vec<String>,
    pub tls: Option<Tls>,
    pub peer: Option<PeerPattern>,
}

impl Destination {
    /// Where it leads and as whom, whatever the order of its routes.
    pub fn identity(&self) -> String {
        let describe = |route: &Route| format!("{} at {:?}", route.settings.describe(), route.addresses);
        let mut routes: Vec<_> = self.routes.iter().map(describe).collect();
        routes.sort();
        routes.join("; ")
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn given(text: &str) -> Option<String> {
    Some(text.to_owned()).filter(|text| !text.is_empty())
}

/// The text of one of the client's files.
fn read_text(path: &std::path::Path) -> Result<String, mqtls::FileError> {
    Ok(encoding_rs::UTF_8.decode(&mqtls::read_file(path)?).0.into_owned())
}

pub(crate) fn resolve(mut request: Request) -> Result<Destination, Failure> {
    let ini = Ini::find()?;
    let definitions = match request.definition.take() {
        Some(definition) => vec![definition],
        None => find_definitions(&request, &ini)?,
    };
    let reconnect = reconnection(request.options, &definitions, &ini)?;
    let mut options = request.options - (ConnectOptions::RECONNECT | ConnectOptions::RECONNECT_Q_MGR);
    options.set(ConnectOptions::RECONNECT, reconnect.is_some());
    let program = || Some(std::env::current_exe().ok()?.file_name()?.to_string_lossy().into_owned());
    let named =
        given(&request.application).or_else(|| variable("MQAPPLNAME")).or_else(|| ini.text("Connection", "ApplName"));
    let settings = Settings {
        queue_manager: request.queue_manager,
        credentials: request.credentials,
        os_user: nix::unistd::User::from_uid(nix::unistd::geteuid())
            .ok()
            .flatten()
            .map(|it| it.name)
            .unwrap_or_default(),
        application: named.or_else(program).unwrap_or_default(),
        options,
        tag: request.tag.unwrap_or([0; _]),
        is_library: true,
        ..Settings::default()
    };
    let key_store = request.key_store.completed(&ini);
    // A channel that can't be used is passed over, as is one whose member can't be reached.
    let mut routes: Vec<_> = definitions.into_iter().map(|it| route(it, &settings, &key_store)).collect();
    if routes.iter().any(Result::is_ok) {
        routes.retain(Result::is_ok);
    }
    let routes = routes.into_iter().collect::<Result<_, _>>()?;
    let seconds = ini.number("TCP", "Connect_Timeout")?.filter(|&seconds| seconds > 0);
    let ccsid = match variable("MQCCSID") {
        Some(text) => {
            Some(text.trim().parse().map_err(|_| ini::invalid(format_args!("MQCCSID is {text:?}, not a number")))?)
        }
        None => ini.number("CHANNELS", "CCSID")?,
    };
    Ok(Destination {
        routes,
        connect_timeout: seconds.map_or(CONNECT_TIMEOUT, |seconds| Duration::from_secs(seconds.into())),
        reconnect,
        ccsid: ccsid.and_then(|ccsid: u32| ccsid.try_into().ok()).unwrap_or(ccsid::UTF_8),
    })
}

/// The channels of a call that gives no MQCD, from the first source that is set.
fn find_definitions(request: &Request, ini: &Ini) -> Result<Vec<Definition>, Failure> {
    let from_table = |location: &str| table::definitions(&table::path_of(location)?, &request.queue_manager);
    let from_text = |source: &str, value: &str| {
        let malformed = || ini::invalid(format_args!("{source} is {value:?}, not CHANNEL/TCP/host(port)"));
        let (channel, addresses) = address::of_mqserver(value).ok_or_else(malformed)?;
        Ok(vec![Definition { channel: channel.into(), addresses, ..Definition::default() }])
    };
    let (directory, file) = (variable("MQCHLLIB"), variable("MQCHLTAB"));
    if let Some(url) = given(&request.table) {
        return from_table(&url);
    } else if let Some(value) = variable("MQSERVER") {
        return from_text("MQSERVER", &value);
    } else if let Some(url) = variable("MQCCDTURL") {
        return from_table(&url);
    } else if let Some(value) =
        ini.text("CHANNELS", "ServerConnectionParms").filter(|_| directory.is_none() && file.is_none())
    {
        return from_text("ServerConnectionParms", &value);
    }
    let directory = directory.or_else(|| ini.text("CHANNELS", "ChannelDefinitionDirectory"));
    let file = file.or_else(|| ini.text("CHANNELS", "ChannelDefinitionFile"));
    let is_named = directory.is_some() || file.is_some();
    let directory = directory.map_or(Ok(PathBuf::from(DEFAULT_DIRECTORY)), |directory| table::path_of(&directory))?;
    let path = directory.join(file.as_deref().unwrap_or(DEFAULT_TABLE));
    if !is_named && !path.exists() {
        let advice =
            "no channel is given: set MQSERVER to CHANNEL/TCP/host(port), or MQCCDTURL to a table from `qsg ccdt`";
        return Err(Failure::new(Reason::Q_MGR_NAME_ERROR, advice));
    }
    table::definitions(&path, &request.queue_manager)
}

/// The call's options decide, unless the default disables it. `mqclient.ini` gives the default before the channel does.
fn reconnection(options: ConnectOptions, definitions: &[Definition], ini: &Ini) -> Result<Option<Reconnect>, Failure> {
    let of_channel = definitions.first().map(|definition| definition.reconnection).unwrap_or_default();
    let chosen = match ini
        .parsed("CHANNELS", "DefRecon", "NO, YES, QMGR or DISABLED", Reconnection::named)?
        .unwrap_or(of_channel)
    {
        Reconnection::Disabled => Reconnection::No,
        _ if options.contains(ConnectOptions::RECONNECT_DISABLED) => Reconnection::No,
        _ if options.contains(ConnectOptions::RECONNECT) => Reconnection::Yes,
        _ if options.contains(ConnectOptions::RECONNECT_Q_MGR) => Reconnection::Qmgr,
        default => default,
    };
    let usual = Reconnect::default();
    let timeout = ini.number("CHANNELS", "MQReconnectTimeout")?.map(|seconds| Duration::from_secs(seconds.into()));
    let delays =
        ini.parsed("CHANNELS", "ReconDelay", "pairs of milliseconds, such as (1000,200)(2000,200)", ini::delays)?;
    Ok((chosen != Reconnection::No).then(|| Reconnect {
        timeout: timeout.unwrap_or(usual.timeout),
        delays: delays.unwrap_or(usual.delays),
        is_same_queue_manager: chosen == Reconnection::Qmgr,
    }))
}

fn route(definition: Definition, settings: &Settings, key_store: &KeyStore) -> Result<Route, Failure> {
    let Definition { channel, addresses, max_message_length, cipher_spec, peer_name, certificate_label, .. } =
        definition;
    if definition.has_exits {
        return Err(Failure::new(
            mq::MQRC_CLIENT_EXIT_LOAD_ERROR,
            format_args!("channel {channel} has an exit, and none can be loaded"),
        ));
    }
    if let Some(malformed) = addresses.iter().find(|address| address::split(address).is_none()) {
        return Err(Failure::new(
            mq::MQRC_CD_ERROR,
            format_args!("channel {channel} has the address {malformed:?}, not host(port)"),
        ));
    }
    let unsupported = || {
        let detail = format!("the CipherSpec {cipher_spec} is not supported: use ANY_TLS12_OR_HIGHER, or one with GCM");
        Failure::new(mq::MQRC_SSL_INITIALIZATION_ERROR, detail)
    };
    let cipher = given(&cipher_spec).map(|name| CipherSpec::named(&name).ok_or_else(unsupported)).transpose()?;
    let peer = given(peer_name.trim()).filter(|_| cipher.is_some()).map(|name| PeerPattern::parse(&name)).transpose();
    let max_message_length =
        max_message_length.filter(|&length| length > 0).unwrap_or(MAX_MSG_LENGTH).min(MAX_MSG_LENGTH);
    Ok(Route {
        settings: Settings { channel, max_message_length, ..settings.clone() },
        addresses,
        tls: cipher.map(|cipher| key_store.open(cipher, &certificate_label)).transpose()?,
        peer: peer.map_err(|why| {
            Failure::new(mq::MQRC_SSL_PEER_NAME_ERROR, format_args!("the peer name {peer_name:?}: {why}"))
        })?,
    })
}
