//! Subscribing to topics.

use mqwire::protocol::{Call, Subscribe, SubscriptionRequest, Verb};
use mqwire::{CloseOptions, Od, Reason, Sd, SubOptions};

use crate::context::Context;
use crate::{Connection, Error, Handle};

/// An open subscription.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Subscription {
    /// The subscription's own handle (`Hsub`). Closing it ends a non-durable subscription, and keeps a durable one
    /// unless the options have [`CloseOptions::REMOVE_SUB`].
    pub handle: Handle,
    /// The queue that its publications arrive on. A managed one is open for getting, browsing and inquiring.
    pub queue: Handle,
    /// The subscription descriptor as MQSUB returned it.
    pub sd: Sd,
}

impl Connection {
    /// MQSUB with [`SubOptions::MANAGED`]: makes, resumes or alters a subscription whose queue the group provides.
    pub async fn subscribe(&mut self, sd: Sd) -> Result<Subscription, Error> {
        self.subscribe_with(sd, None).await
    }

    /// MQSUB with a queue of the application's, which must be open. [`SubOptions::MANAGED`] is ignored.
    pub async fn subscribe_to_queue(&mut self, sd: Sd, queue: &Handle) -> Result<Subscription, Error> {
        self.subscribe_with(sd, Some(queue)).await
    }

    async fn subscribe_with(&mut self, mut sd: Sd, provided: Option<&Handle>) -> Result<Subscription, Error> {
        sd.options.set(SubOptions::MANAGED, provided.is_none());
        let names = [&sd.object_string, &sd.object_name, &sd.name];
        let name = names.into_iter().find(|name| !name.is_empty()).cloned().unwrap_or_default();
        // Retained publications stay on a provided queue when the subscription has gone.
        let lasts = sd.options.contains(SubOptions::DURABLE) || provided.is_some();
        let context = Context::new("MQSUB", &name).lasting(lasts);
        context.check_names([&sd.object_name])?;
        let request = Verb::Subscribe(Box::new(Subscribe { hsub: 0, sd }));
        let reply = self.call(&context, provided.map_or(0, |queue| queue.hobj), request).await?;
        let Call { hobj, verb: Verb::Subscribe(subscribed), .. } = reply else { return Err(context.wrong_reply()) };
        let Subscribe { hsub, sd } = *subscribed;
        let handle = |hobj| Handle { hobj, od: Od::topic(&name) };
        Ok(Subscription { handle: handle(hsub), queue: provided.cloned().unwrap_or_else(|| handle(hobj)), sd })
    }

    /// MQSUBRQ: has the retained publications that match a subscription put on its queue, and returns how many there
    /// were. With none it returns 0, where MQ fails with [`Reason::NO_RETAINED_MSG`].
    pub async fn request_publications(&mut self, subscription: &Subscription) -> Result<usize, Error> {
        let context = Context::new("MQSUBRQ", subscription.handle.name()).lasting(true);
        let request = SubscriptionRequest { action: SubscriptionRequest::PUBLICATION, ..Default::default() };
        match self.call(&context, subscription.handle.hobj, Verb::SubscriptionRequest(request)).await {
            Ok(Call { verb: Verb::SubscriptionRequest(reply), .. }) => Ok(reply.count.try_into().unwrap_or(0)),
            Ok(_) => Err(context.wrong_reply()),
            Err(error) if error.reason() == Reason::NO_RETAINED_MSG => Ok(0),
            Err(error) => Err(error),
        }
    }

    /// Ends a subscription, durable or not. A managed queue is closed too, and goes with the publications on it.
    pub async fn unsubscribe(&mut self, subscription: &Subscription) -> Result<(), Error> {
        self.close(&subscription.handle, CloseOptions::REMOVE_SUB).await?;
        if subscription.sd.options.contains(SubOptions::MANAGED) {
            self.close(&subscription.queue, CloseOptions::empty()).await?;
        }
        Ok(())
    }
}
