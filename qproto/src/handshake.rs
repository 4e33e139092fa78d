//! Opens a channel on a new socket, and connects to the queue manager.

use std::time::Instant;

use mqwire::constants::{MAX_MSG_LENGTH, NAME_LENGTH, appl_type};
use mqwire::protocol::{Call, Completion, Connect, Credentials, Flags, Flow, Id, Status, UserId, Verb};
use mqwire::{ConnectOptions, Reason};

use crate::channel::{Channel, explain};

const CHANNEL_NAME_LENGTH: usize = 20;
/// The limit on rounds of channel negotiation. A server normally needs two.
const MAX_OFFERS: usize = 4;

/// What a client asks for, and who it says it is.
#[derive(Clone, Debug)]
pub struct Settings {
    pub channel: String,
    pub queue_manager: String,
    pub credentials: Option<Credentials>,
    /// The user that the program runs as.
    pub os_user: String,
    pub application: String,
    pub options: ConnectOptions,
    pub tag: [u8; 128],
    pub max_message_length: usize,
    /// See [`Id::is_library`].
    pub is_library: bool,
    /// The id of the connection that this one replaces.
    pub previous_id: Option<[u8; 24]>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            channel: String::new(),
            queue_manager: String::new(),
            credentials: None,
            os_user: String::new(),
            application: String::new(),
            options: ConnectOptions::empty(),
            tag: [0; _],
            max_message_length: MAX_MSG_LENGTH,
            is_library: false,
            previous_id: None,
        }
    }
}

impl Settings {
    /// Names the queue manager, the channel and the user.
    pub fn describe(&self) -> String {
        let name = (!self.queue_manager.is_empty()).then(|| format!("queue manager {}", self.queue_manager));
        let user = self.credentials.as_ref().map(|credentials| format!("user {}", credentials.user));
        [name, Some(format!("channel {}", self.channel)), user].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

/// Why no connection was made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub reason: Reason,
    pub detail: String,
}

impl Failure {
    pub fn new(reason: Reason, detail: impl ToString) -> Self {
        Self { reason, detail: detail.to_string() }
    }

    /// The socket has failed during the handshake, or its other end has.
    pub fn unavailable(detail: impl ToString) -> Self {
        Self::new(Reason::Q_MGR_NOT_AVAILABLE, detail)
    }
}

/// A channel on which MQCONN has succeeded.
#[derive(Debug)]
pub struct Connected {
    pub(crate) channel: Channel,
    pub(crate) terms: Id,
    pub(crate) id: [u8; 24],
}

/// The flows from the first offer to the reply to MQCONN.
pub struct Handshake {
    settings: Settings,
    channel: Channel,
    awaited: Awaited,
    terms: Id,
}

#[derive(Clone, Copy)]
enum Awaited {
    Terms { offers: usize },
    Receipt,
    Reply,
}

impl Handshake {
    pub fn new(settings: Settings, now: Instant) -> Result<Self, Failure> {
        // A name that was truncated to fit its field could match another channel or queue manager.
        if settings.channel.len() > CHANNEL_NAME_LENGTH {
            let detail = format!("channel {} has too long a name", settings.channel);
            return Err(Failure::new(Reason::UNKNOWN_CHANNEL_NAME, detail));
        }
        if settings.queue_manager.len() > NAME_LENGTH {
            let detail = format!("{} is too long a name", settings.queue_manager);
            return Err(Failure::new(Reason::Q_MGR_NAME_ERROR, detail));
        }
        let mut offer = Id::offer(&settings.channel, &settings.queue_manager);
        offer.max_message_length = settings.max_message_length;
        let terms = if settings.is_library { offer.of_library() } else { offer };
        let mut channel = Channel::new(now);
        channel.send(Flags::CONFIRM_REQUEST, Flow::Id(Box::new(terms.clone())));
        Ok(Self { settings, channel, awaited: Awaited::Terms { offers: 1 }, terms })
    }

    pub fn channel(&mut self) -> &mut Channel {
        &mut self.channel
    }

    /// Deals with what has been received. Returns the connection once it is made, after which this has no use.
    pub fn poll(&mut self) -> Result<Option<Connected>, Failure> {
        while let Some(flow) = self.channel.next_flow().map_err(Failure::unavailable)? {
            match (self.awaited, flow) {
                (Awaited::Terms { offers }, Flow::Id(answer)) => self.consider(*answer, offers)?,
                (Awaited::Terms { .. }, Flow::Status(status)) => return Err(self.refusal(status)),
                (Awaited::Receipt, Flow::Status(Status::OK)) => self.connect(),
                (Awaited::Reply, Flow::Reply(Call { completion: Completion::Failed, reason, .. })) => {
                    return Err(Failure::new(reason, self.settings.describe()));
                }
                (Awaited::Reply, Flow::Reply(Call { verb: Verb::Connect(connect), .. })) => {
                    let idle = Channel::new(self.channel.last_progress);
                    let (channel, terms) = (std::mem::replace(&mut self.channel, idle), self.terms.clone());
                    return Ok(Some(Connected { channel, terms, id: connect.connection_id() }));
                }
                (_, Flow::SocketAction(_)) => {}
                (_, other) => return Err(Failure::unavailable(explain(&other))),
            }
        }
        Ok(None)
    }

    fn consider(&mut self, answer: Id, offers: usize) -> Result<(), Failure> {
        self.channel.agree(&answer);
        if !answer.is_counter_offer() {
            self.terms = answer;
            self.sign_on();
        } else if offers < MAX_OFFERS {
            let offer = Id { product: self.terms.product.clone(), ..answer.accepted() };
            self.channel.send(Flags::CONFIRM_REQUEST, Flow::Id(Box::new(offer)));
            self.awaited = Awaited::Terms { offers: offers + 1 };
        } else {
            return Err(Failure::new(Reason::CHANNEL_CONFIG_ERROR, "the server does not settle on terms"));
        }
        Ok(())
    }

    fn refusal(&self, status: Status) -> Failure {
        let channel = &self.settings.channel;
        match status {
            Status::CLIENT_CERTIFICATE => {
                Failure::new(Reason::SSL_INITIALIZATION_ERROR, format!("channel {channel} asks for a certificate"))
            }
            Status::CIPHER_SPEC => Failure::new(
                status.reason(),
                format!("channel {channel} has another CipherSpec, or only one end has any"),
            ),
            _ => Failure::new(status.reason(), format!("channel {channel}")),
        }
    }

    fn sign_on(&mut self) {
        self.channel.send(Flags::empty(), Flow::UserId(UserId::new(&self.settings.os_user)));
        let Some(credentials) = &self.settings.credentials else { return self.connect() };
        self.channel.send(Flags::empty(), Flow::Credentials(credentials.clone()));
        self.awaited = Awaited::Receipt;
    }

    fn connect(&mut self) {
        let Settings { queue_manager, application, options, tag, previous_id, .. } = self.settings.clone();
        let connect = Connect {
            queue_manager,
            appl_name: application,
            appl_type: appl_type::UNIX,
            options,
            tag,
            previous_id: std::array::from_fn(|at| previous_id.unwrap_or_default()[at]),
            ..Connect::default()
        };
        self.channel.send(Flags::empty(), Flow::Request(Call::new(0, Verb::Connect(Box::new(connect)))));
        self.awaited = Awaited::Reply;
    }
}
