package openqsg.bean;

import java.nio.file.Files;
import java.nio.file.Path;
import javax.annotation.Resource;
import javax.ejb.EJBException;
import javax.ejb.MessageDriven;
import javax.ejb.MessageDrivenContext;
import javax.ejb.TransactionAttribute;
import javax.ejb.TransactionAttributeType;
import javax.jms.ConnectionFactory;
import javax.jms.JMSContext;
import javax.jms.JMSException;
import javax.jms.JMSRuntimeException;
import javax.jms.Message;
import javax.jms.MessageListener;
import javax.jms.Queue;

/**
 * Answers each message with a receipt on another queue, in the container's transaction. It prints the receipt too, so
 * that the deliveries which were rolled back can be seen.
 */
@MessageDriven
public class Relay implements MessageListener {
    private static final String SERVER = System.getenv("RELAY_SERVER");
    /** While this file exists, each delivery stops with its get and its send uncommitted. */
    private static final Path HOLD = Path.of(System.getenv("RELAY_HOLD"));

    @Resource
    private MessageDrivenContext container;

    @Resource(lookup = "jms/factory")
    private ConnectionFactory factory;

    @Resource(lookup = "jms/receipts")
    private Queue receipts;

    @Override
    @TransactionAttribute(TransactionAttributeType.REQUIRED)
    public void onMessage(Message message) {
        try (JMSContext context = factory.createContext()) {
            String text = message.getBody(String.class);
            int count = message.getIntProperty("JMSXDeliveryCount");
            String receipt = text + " " + SERVER + " " + count + " " + message.getJMSRedelivered();
            context.createProducer().send(receipts, receipt);
            System.out.println("receipt " + receipt);
            while (Files.exists(HOLD)) {
                Thread.sleep(10);
            }
            if (text.equals("poison")) {
                throw new EJBException("this message is poison");
            }
            if (message.propertyExists("rollbacks") && count <= message.getIntProperty("rollbacks")) {
                container.setRollbackOnly();
            }
        } catch (JMSRuntimeException lost) {
            // Thrown on, a broken connection would have the adapter stop all deliveries for three minutes.
            container.setRollbackOnly();
        } catch (JMSException | InterruptedException e) {
            throw new EJBException(e);
        }
    }
}
