package openqsg.compare;

import com.ibm.mq.jms.MQConnectionFactory;
import com.ibm.msg.client.wmq.WMQConstants;
import java.util.ArrayList;
import java.util.Hashtable;
import java.util.List;
import java.util.Map;
import javax.jms.BytesMessage;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Session;
import javax.jms.Topic;
import javax.naming.Context;
import javax.naming.InitialContext;
import javax.naming.NamingException;

/** The one JMS program, with transacted sessions. Only its connection factories and queue names differ by provider. */
final class Jms implements Broker {
    private static final String TOPIC = "fan-out";

    private final ConnectionFactory forProducers;
    private final ConnectionFactory forConsumers;
    /** The provider's name for a queue or a topic, with %s for ours. */
    private final String destinationName;
    private final Work work;
    private final List<Connection> connections = new ArrayList<>();
    private final List<Subscriber> subscribers = new ArrayList<>();

    private record Subscriber(Session session, MessageConsumer consumer) {}

    private Jms(ConnectionFactory forProducers, ConnectionFactory forConsumers, String destinationName, Work work) {
        this.forProducers = forProducers;
        this.forConsumers = forConsumers;
        this.destinationName = destinationName;
        this.work = work;
    }

    static Jms ibm(Settings settings, Work work) throws JMSException {
        String destinationName = (work.publishes() ? "topic://%s?" : "queue:///%s?") + settings.text("queue-options");
        return new Jms(ibmFactory(settings.text("producers")), ibmFactory(settings.text("consumers")), destinationName, work);
    }

    private static ConnectionFactory ibmFactory(String connectionName) throws JMSException {
        MQConnectionFactory factory = new MQConnectionFactory();
        factory.setTransportType(WMQConstants.WMQ_CM_CLIENT);
        factory.setChannel("DEV.APP.SVRCONN");
        factory.setConnectionNameList(connectionName);
        // Otherwise ten conversations would share each socket.
        factory.setShareConvAllowed(WMQConstants.WMQ_SHARE_CONV_ALLOWED_NO);
        return factory;
    }

    static Jms artemis(Settings settings, Work work) throws NamingException {
        Map<String, String> environment = Map.of(
                Context.INITIAL_CONTEXT_FACTORY, "org.apache.activemq.artemis.jndi.ActiveMQInitialContextFactory",
                "connectionFactory.broker", settings.text("url"));
        var factory = (ConnectionFactory) new InitialContext(new Hashtable<>(environment)).lookup("broker");
        return new Jms(factory, factory, "%s", work);
    }

    @Override
    public Producer producer(String queue) throws JMSException {
        Session session = connect(forProducers);
        MessageProducer producer = session.createProducer(destination(session, queue));
        producer.setDeliveryMode(work.persistent() ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT);
        producer.setDisableMessageID(true);
        producer.setDisableMessageTimestamp(true);
        return new Producer() {
            @Override
            public void put(byte[] body) throws JMSException {
                BytesMessage message = session.createBytesMessage();
                message.writeBytes(body);
                producer.send(message);
            }

            @Override
            public void commit() throws JMSException {
                session.commit();
            }
        };
    }

    @Override
    public Consumer consumer(String queue) throws JMSException {
        Session session = connect(forConsumers);
        MessageConsumer consumer = consume(session, destination(session, queue));
        return new Consumer() {
            private byte[] body = new byte[0];

            @Override
            public byte[] get(long waitMillis) throws JMSException {
                BytesMessage message = (BytesMessage) consumer.receive(waitMillis);
                if (message == null) {
                    return null;
                }
                int length = Math.toIntExact(message.getBodyLength());
                if (length != body.length) {
                    body = new byte[length];
                }
                message.readBytes(body);
                return body;
            }

            @Override
            public void commit() throws JMSException {
                session.commit();
            }
        };
    }

    private Destination destination(Session session, String queue) throws JMSException {
        return work.publishes()
                ? session.createTopic(destinationName.formatted(TOPIC))
                : session.createQueue(destinationName.formatted(queue));
    }

    private MessageConsumer consume(Session session, Destination destination) throws JMSException {
        if (!(destination instanceof Topic topic)) {
            return session.createConsumer(destination);
        }
        MessageConsumer consumer = session.createDurableConsumer(topic, TOPIC);
        subscribers.add(new Subscriber(session, consumer));
        return consumer;
    }

    private Session connect(ConnectionFactory factory) throws JMSException {
        Connection connection = factory.createConnection();
        connections.add(connection);
        if (work.publishes()) {
            connection.setClientID("compare-" + connections.size());
        }
        connection.start();
        return connection.createSession(true, Session.SESSION_TRANSACTED);
    }

    @Override
    public int members() {
        return forProducers == forConsumers ? 1 : 2;
    }

    @Override
    public void close() throws JMSException {
        for (Subscriber subscriber : subscribers) {
            subscriber.consumer().close();
            subscriber.session().unsubscribe(TOPIC);
        }
        for (Connection connection : connections) {
            connection.close();
        }
    }
}
