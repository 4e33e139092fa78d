//! The application's object handles. They keep their numbers when the client reconnects and opens them again.

use std::collections::BTreeMap;

use mqwire::constants::persistence;
use mqwire::protocol::{Call, Completion, JmsSubscription, Open, QueueDefaults, Spi, SpiVerb, Subscribe, Verb};
use mqwire::{Md, Od, OpenOptions, Reason, Sd, SubOptions};

/// A number that a member gives no handle.
const UNUSABLE: i32 = -1;

/// A call that makes a handle, as it was sent.
#[derive(Debug)]
pub(crate) enum Opening {
    Object(Box<Od>, OpenOptions),
    Subscription(Box<Sd>),
}

/// How to open a handle again.
#[derive(Debug)]
enum Origin {
    Object {
        od: Box<Od>,
        options: OpenOptions,
    },
    /// A queue that was made from the model in `od`.
    Dynamic {
        od: Box<Od>,
        options: OpenOptions,
        name: String,
    },
    Subscription {
        sd: Box<Sd>,
        id: [u8; 24],
        queue: i32,
    },
    /// It comes with its subscription.
    ManagedQueue,
}

#[derive(Debug)]
struct Handle {
    /// The member's number for it.
    remote: i32,
    defaults: Option<QueueDefaults>,
    origin: Origin,
}

/// The handle that is being opened again.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reopening {
    hobj: i32,
    /// Its dynamic queue has gone, and is being made again.
    recreates: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Handles {
    open: BTreeMap<i32, Handle>,
    last: i32,
}

/// MQSUB. If the client is to find a non-durable subscription again, it must be told its id, as only the SPI does.
fn subscribing(subscribe: Box<Subscribe>, id: [u8; 24]) -> Verb {
    if subscribe.sd.options.contains(SubOptions::DURABLE) {
        return Verb::Subscribe(subscribe);
    }
    let verb = SpiVerb::Subscribe(subscribe, Box::new(JmsSubscription::plain(id)));
    Verb::Spi(Box::new(Spi { version: 1, max_reply_length: 0, verb }))
}

/// Turns the reply to either form of MQSUB into the plain form, and returns the id that came with it.
fn take_id(reply: &mut Call) -> [u8; 24] {
    let Verb::Spi(spi) = &mut reply.verb else { return [0; _] };
    let SpiVerb::Subscribe(subscribe, jms) = std::mem::take(&mut spi.verb) else { return [0; _] };
    reply.verb = Verb::Subscribe(subscribe);
    jms.id
}

impl Handles {
    pub fn defaults(&self, hobj: i32) -> Option<QueueDefaults> {
        self.open.get(&hobj)?.defaults
    }

    pub fn may_persist(&self, hobj: i32, md: &Md) -> bool {
        let by_default = self.defaults(hobj).map(|defaults| defaults.persistence);
        let given = Some(md.persistence).filter(|&given| given != persistence::AS_Q_DEF);
        given.or(by_default) != Some(persistence::NOT_PERSISTENT)
    }

    pub fn contains(&self, hobj: i32) -> bool {
        self.open.contains_key(&hobj)
    }

    pub fn remote(&self, hobj: i32) -> i32 {
        self.open.get(&hobj).map_or(if hobj == 0 { 0 } else { UNUSABLE }, |handle| handle.remote)
    }

    fn add(&mut self, handle: Handle) -> i32 {
        loop {
            self.last = self.last % (i32::MAX - 1) + 1;
            if !self.contains(self.last) {
                self.open.insert(self.last, handle);
                return self.last;
            }
        }
    }

    /// Gives a call the member's numbers. Returns what [`receive`](Self::receive) needs if the call makes a handle.
    pub fn send(&self, call: &mut Call, reconnects: bool) -> Option<Opening> {
        call.hobj = self.remote(call.hobj);
        match &mut call.verb {
            Verb::Put(put) | Verb::Put1(_, put) => put.pmo.context = self.remote(put.pmo.context),
            Verb::Open(open) => {
                open.defaults.get_or_insert_default();
                return Some(Opening::Object(Box::new(open.od.clone()), open.options));
            }
            Verb::Subscribe(subscribe) => {
                let sd = Box::new(subscribe.sd.clone());
                if reconnects {
                    call.verb = subscribing(std::mem::take(subscribe), [0; _]);
                }
                return Some(Opening::Subscription(sd));
            }
            _ => {}
        }
        None
    }

    /// Gives the reply to a call on `hobj` the application's numbers.
    pub fn receive(&mut self, hobj: i32, opening: Option<Opening>, reply: &mut Call) {
        let remote = std::mem::replace(&mut reply.hobj, hobj);
        let id = if opening.is_some() { take_id(reply) } else { [0; _] };
        match (&mut reply.verb, opening) {
            _ if reply.completion == Completion::Failed => {}
            (Verb::Close(_), _) => drop(self.open.remove(&hobj)),
            (Verb::Open(opened), Some(Opening::Object(od, options))) => {
                let origin = match opened.od.object_name == od.object_name {
                    true => Origin::Object { od, options },
                    false => Origin::Dynamic { od, options, name: opened.od.object_name.clone() },
                };
                reply.hobj = self.add(Handle { remote, defaults: opened.defaults, origin });
            }
            (Verb::Subscribe(subscribed), Some(Opening::Subscription(sd))) => {
                if remote != self.remote(hobj) {
                    reply.hobj = self.add(Handle { remote, defaults: None, origin: Origin::ManagedQueue });
                }
                // After a resumption, only the reply says whether the subscription is durable and managed.
                let sd = Box::new(Sd { options: subscribed.sd.options, ..*sd });
                let origin = Origin::Subscription { sd, id, queue: reply.hobj };
                subscribed.hsub = self.add(Handle { remote: subscribed.hsub, defaults: None, origin });
            }
            _ => {}
        }
    }

    /// Forgets the member's numbers, and returns the first handle to open again.
    pub fn begin_reopening(&mut self) -> Option<Reopening> {
        self.open.values_mut().for_each(|handle| handle.remote = UNUSABLE);
        self.next_after(0)
    }

    fn next_after(&self, hobj: i32) -> Option<Reopening> {
        let mut later = self.open.range(hobj + 1..).filter(|(_, it)| !matches!(it.origin, Origin::ManagedQueue));
        later.next().map(|(&hobj, _)| Reopening { hobj, recreates: false })
    }

    /// The call that opens a handle again.
    pub fn reopen(&self, Reopening { hobj, recreates }: Reopening) -> Option<Call> {
        let open = |od, options| Call::new(0, Verb::Open(Box::new(Open { od, options, defaults: None })));
        Some(match &self.open.get(&hobj)?.origin {
            Origin::Object { od, options } => open(*od.clone(), *options),
            Origin::Dynamic { od, options, name } if recreates => {
                open(Od { dynamic_q_name: name.clone(), ..*od.clone() }, *options)
            }
            Origin::Dynamic { od, options, name } => open(Od { object_name: name.clone(), ..*od.clone() }, *options),
            Origin::Subscription { sd, id, queue } => {
                let options = (sd.options - SubOptions::ALTER) | SubOptions::RESUME;
                let options = match options.contains(SubOptions::DURABLE) {
                    true => options - SubOptions::CREATE - SubOptions::NEW_PUBLICATIONS_ONLY,
                    false => options | SubOptions::CREATE,
                };
                let subscribe = Box::new(Subscribe { hsub: 0, sd: Sd { options, ..*sd.clone() } });
                Call::new(self.remote(*queue).max(0), subscribing(subscribe, *id))
            }
            Origin::ManagedQueue => return None,
        })
    }

    /// Takes the reply to [`reopen`](Self::reopen). Returns the next handle to open, or why this one can't be.
    pub fn reopened(&mut self, reopening: Reopening, mut reply: Call) -> Result<Option<Reopening>, Reason> {
        let new_id = take_id(&mut reply);
        let handle = self.open.get_mut(&reopening.hobj).ok_or(Reason::HOBJ_ERROR)?;
        match (&mut handle.origin, reply.verb) {
            (Origin::Dynamic { .. }, _) if reply.reason == Reason::UNKNOWN_OBJECT_NAME && !reopening.recreates => {
                return Ok(Some(Reopening { recreates: true, ..reopening }));
            }
            _ if reply.completion == Completion::Failed => return Err(reply.reason),
            (Origin::Subscription { id, queue, .. }, Verb::Subscribe(subscribed)) => {
                (handle.remote, *id) = (subscribed.hsub, new_id);
                let queue = *queue;
                if let Some(Handle { remote, origin: Origin::ManagedQueue, .. }) = self.open.get_mut(&queue) {
                    *remote = reply.hobj;
                }
            }
            _ => handle.remote = reply.hobj,
        }
        Ok(self.next_after(reopening.hobj))
    }
}
