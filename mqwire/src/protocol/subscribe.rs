//! The parameters of MQSUB and MQSUBRQ, and of the SPI call with which JMS subscribes.

use crate::constants::NAME_LENGTH;
use crate::fields::Fields;
use crate::{OpenOptions, Sd, SubOptions};

/// MQSUB. The call's own handle is the provided queue in a request, and the queue to get from in a reply.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subscribe {
    /// The subscription's handle, in a reply.
    pub hsub: i32,
    pub sd: Sd,
}

/// What JMS adds to MQSUB.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JmsSubscription {
    pub flags: i32,
    /// A reply gives the subscription's id, by which a later request may name it. Otherwise zeros.
    pub id: [u8; 24],
    /// How to open the managed queue.
    pub open_options: OpenOptions,
    /// The managed queue, in a reply.
    pub queue: String,
    pub queue_manager: String,
    /// The fields whose meaning is unknown, which a reply repeats.
    unknown: [i32; 10],
}

impl JmsSubscription {
    /// The flag which lets several handles have the subscription open.
    pub const ADMITS_OTHERS: i32 = 0x10;
    /// The flag of a shared subscription.
    pub const SHARED: i32 = 0x40;
    /// This project's own flags: the call is a plain MQSUB, from a client that needs the id in order to reconnect. IBM's
    /// client sets bits whose meaning is unknown, such as 0x4000_0000, so only this whole value counts.
    const PLAIN: i32 = 0x0100_0000;

    /// What such a plain MQSUB carries. The id is zeros at first.
    pub fn plain(id: [u8; 24]) -> Self {
        Self { flags: Self::PLAIN, id, ..Self::default() }
    }

    pub fn is_plain(&self) -> bool {
        self.flags == Self::PLAIN
    }

    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        let [first, rest @ ..] = &mut self.unknown;
        io.opening(b"LSD ", &mut 1, 1)?;
        io.int(&mut self.flags)?;
        io.skip(20)?; // an empty MQCHARV
        io.raw(&mut self.id)?;
        io.int(first)?;
        io.options(&mut self.open_options)?;
        io.text(&mut self.queue, NAME_LENGTH)?;
        io.text(&mut self.queue_manager, NAME_LENGTH)?;
        io.each_int(rest.each_mut())
    }
}

impl Subscribe {
    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.each_int([&mut self.hsub, &mut 0])?;
        self.sd.layout(io)
    }
}

/// MQSUBRQ, on a subscription's handle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SubscriptionRequest {
    pub action: i32,
    /// Only FAIL_IF_QUIESCING is valid.
    pub options: SubOptions,
    /// How many publications were sent, in a reply.
    pub count: i32,
}

impl SubscriptionRequest {
    /// `MQSR_ACTION_PUBLICATION`, the only action: send the retained publications.
    pub const PUBLICATION: i32 = 1;

    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.int(&mut self.action)?;
        io.opening(b"SRO ", &mut 1, 1)?;
        io.options(&mut self.options)?;
        io.int(&mut self.count)
    }
}
