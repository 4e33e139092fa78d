<?xml version="1.0" encoding="UTF-8"?>
<!-- LibertyServer gives the variables. None of these features listens on a port. -->
<server>
  <featureManager>
    <feature>mdb-3.2</feature>
    <feature>jms-2.0</feature>
    <feature>jndi-1.0</feature>
  </featureManager>

  <resourceAdapter id="mq" location="${env.RELAY_ADAPTER}">
    <!-- By default a bean that has lost its member tries five times, five minutes apart. -->
    <properties.mq reconnectionRetryCount="600" reconnectionRetryInterval="1000"/>
  </resourceAdapter>

  <!-- How soon a commit or a rollback that failed is tried again. The default is a minute. -->
  <transaction heuristicRetryInterval="1s"/>

  <ejbApplication location="relay.jar"/>

  <jmsActivationSpec id="relay/Relay">
    <properties.mq transportType="CLIENT" channel="DEV.APP.SVRCONN" queueManager="QSG1"
                   connectionNameList="${env.RELAY_GETS_THROUGH}"
                   destinationRef="${env.RELAY_SOURCE}" destinationType="javax.jms.${env.RELAY_SOURCE}"
                   subscriptionDurability="${env.RELAY_DURABILITY}" subscriptionName="requests"
                   clientId="${env.RELAY_CLIENT_ID}"
                   messageSelector="${env.RELAY_SELECTOR}" maxPoolDepth="${env.RELAY_SESSIONS}"/>
  </jmsActivationSpec>

  <jmsConnectionFactory jndiName="jms/factory">
    <properties.mq transportType="CLIENT" channel="DEV.APP.SVRCONN" queueManager="QSG1"
                   connectionNameList="${env.RELAY_SENDS_THROUGH}"/>
  </jmsConnectionFactory>

  <!-- The bean reads one of these two. Each has its type as its id. -->
  <jmsTopic id="Topic" jndiName="jms/announcements">
    <properties.mq baseTopicName="requests"/>
  </jmsTopic>

  <jmsQueue id="Queue" jndiName="jms/requests">
    <properties.mq baseQueueName="REQUESTS"/>
  </jmsQueue>

  <jmsQueue jndiName="jms/receipts">
    <properties.mq baseQueueName="RECEIPTS"/>
  </jmsQueue>
</server>
