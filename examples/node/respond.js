// Answers one request in one unit of work. To "Hello" with the property name = "Ada" it replies "Hello, Ada".
//
//   MQIJS_NOREDIST=1 npm install
//   MQSERVER='DEV.APP.SVRCONN/TCP/localhost(1414)' node respond.js DEV.QUEUE.1
//
// If the group has passwords, set MQ_USER and MQ_PASSWORD.
'use strict';

const mq = require('ibmmq');

const { MQC } = mq;
const UTF8 = 1208;

// The binding suspends the consumer for each message. By default it resumes it after every call, even a put, so that
// the next request would join this unit of work unanswered.
mq.setTuningParameters({ autoCtl: false });

// When a program ends without disconnecting, its unit of work is backed out.
function fail(error) {
  console.error(error.message);
  process.exit(1);
}

function connect() {
  const options = new mq.MQCNO();
  const { MQ_USER, MQ_PASSWORD } = process.env;
  if (MQ_USER) {
    options.SecurityParms = Object.assign(new mq.MQCSP(), { UserId: MQ_USER, Password: MQ_PASSWORD });
  }
  return mq.ConnxPromise('', options);
}

function property(manager, properties, name) {
  let found;
  mq.InqMp(manager, properties, new mq.MQIMPO(), new mq.MQPD(), name, null, (error, _name, value) => {
    if (error) fail(error);
    found = value;
  });
  return found;
}

function reply(manager, request, text) {
  const properties = mq.CrtMh(manager, new mq.MQCMHO());
  mq.SetMp(manager, properties, new mq.MQSMPO(), 'responder', new mq.MQPD(), 'Node.js');
  mq.Put1Sync(
    manager,
    Object.assign(new mq.MQOD(), { ObjectName: request.ReplyToQ, ObjectQMgrName: request.ReplyToQMgr }),
    Object.assign(new mq.MQMD(), {
      MsgType: MQC.MQMT_REPLY,
      CorrelId: request.MsgId,
      Persistence: request.Persistence,
      Format: MQC.MQFMT_STRING,
      CodedCharSetId: UTF8,
    }),
    Object.assign(new mq.MQPMO(), { Options: MQC.MQPMO_SYNCPOINT, NewMsgHandle: properties }),
    Buffer.from(text),
    (error) => error && fail(error),
  );
}

async function main(queue) {
  const manager = await connect();
  const source = Object.assign(new mq.MQOD(), { ObjectName: queue });
  const requests = await mq.OpenPromise(manager, source, MQC.MQOO_INPUT_SHARED | MQC.MQOO_FAIL_IF_QUIESCING);

  const wanted = Object.assign(new mq.MQMD(), { CodedCharSetId: UTF8 });
  const get = new mq.MQGMO();
  get.Options = MQC.MQGMO_SYNCPOINT | MQC.MQGMO_WAIT | MQC.MQGMO_FAIL_IF_QUIESCING;
  get.Options |= MQC.MQGMO_CONVERT | MQC.MQGMO_PROPERTIES_IN_HANDLE;
  get.MatchOptions = MQC.MQMO_NONE;
  get.WaitInterval = 30_000;
  get.MsgHandle = mq.CrtMh(manager, new mq.MQCMHO());

  await new Promise((answered) => {
    mq.Get(requests, wanted, get, (error, _queue, got, request, body) => {
      if (error) fail(error);
      reply(manager, request, `${body}, ${property(manager, got.MsgHandle, 'name')}`);
      mq.Cmit(manager);
      // To go on to the next request instead: mq.Ctl(manager, MQC.MQOP_RESUME)
      mq.GetDone(requests);
      answered();
    });
    mq.Ctl(manager, MQC.MQOP_START);
  });
  await mq.DiscPromise(manager);
  // Once it has had a consumer, the binding keeps the event loop alive.
  process.exit(0);
}

if (process.argv.length !== 3) fail(new Error('usage: node respond.js QUEUE'));
main(process.argv[2]).catch(fail);
