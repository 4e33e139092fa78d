"""Answers one request in one unit of work. To "Hello" with the property name = "Ada" it replies "Hello, Ada".

    pip install -r requirements.txt
    MQSERVER='DEV.APP.SVRCONN/TCP/localhost(1414)' python respond.py DEV.QUEUE.1

If the group has passwords, set MQ_USER and MQ_PASSWORD.
"""

import os
import sys

import ibmmq as mq
from ibmmq import CMQC

UTF8 = 1208


def respond(manager: mq.QueueManager, queue: str) -> None:
    requests = mq.Queue(manager, queue, CMQC.MQOO_INPUT_SHARED | CMQC.MQOO_FAIL_IF_QUIESCING)
    request = mq.MD(CodedCharSetId=UTF8)
    received = mq.MessageHandle(manager)
    get = mq.GMO(WaitInterval=30_000, MsgHandle=received.msg_handle)
    get.Options = CMQC.MQGMO_SYNCPOINT | CMQC.MQGMO_WAIT | CMQC.MQGMO_FAIL_IF_QUIESCING
    get.Options |= CMQC.MQGMO_CONVERT | CMQC.MQGMO_PROPERTIES_IN_HANDLE
    greeting = requests.get(None, request, get).decode()
    name = received.properties["name"]

    sent = mq.MessageHandle(manager)
    sent.properties["responder"] = "Python"
    manager.put1(
        mq.OD(ObjectName=request.ReplyToQ, ObjectQMgrName=request.ReplyToQMgr),
        f"{greeting}, {name}",
        mq.MD(MsgType=CMQC.MQMT_REPLY, CorrelId=request.MsgId, Persistence=request.Persistence),
        mq.PMO(Options=CMQC.MQPMO_SYNCPOINT, NewMsgHandle=sent.msg_handle),
    )
    manager.commit()


def main(queue: str) -> None:
    # By default the binding disconnects even after an exception, and that would commit the get without its reply.
    manager = mq.QueueManager(None, disconnect_on_exit=False)
    manager.connect_with_options("", user=os.getenv("MQ_USER"), password=os.getenv("MQ_PASSWORD"))
    respond(manager, queue)
    manager.disconnect()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: respond.py QUEUE")
    main(sys.argv[1])
