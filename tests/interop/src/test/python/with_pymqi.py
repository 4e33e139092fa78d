"""Does what examples/python/respond.py does, through pymqi."""

import os
import sys

import pymqi
from pymqi import CMQC


def main(queue: str) -> None:
    manager = pymqi.QueueManager(None, disconnect_on_exit=False)
    manager.connect_with_options("", user=os.getenv("MQ_USER"), password=os.getenv("MQ_PASSWORD"))

    requests = pymqi.Queue(manager, queue, CMQC.MQOO_INPUT_SHARED)
    request = pymqi.MD(CodedCharSetId=1208)
    received = pymqi.MessageHandle(manager)
    get = pymqi.GMO(Version=CMQC.MQGMO_VERSION_4, WaitInterval=30_000, MsgHandle=received.msg_handle)
    get.Options = CMQC.MQGMO_SYNCPOINT | CMQC.MQGMO_WAIT | CMQC.MQGMO_CONVERT | CMQC.MQGMO_PROPERTIES_IN_HANDLE
    greeting = requests.get(None, request, get)
    name = received.properties.get(b"name")

    sent = pymqi.MessageHandle(manager)
    sent.properties.set(b"responder", "pymqi")
    manager.put1(
        pymqi.OD(ObjectName=request.ReplyToQ, ObjectQMgrName=request.ReplyToQMgr),
        f"{greeting.decode()}, {name}",
        pymqi.MD(MsgType=CMQC.MQMT_REPLY, CorrelId=request.MsgId, Persistence=request.Persistence),
        pymqi.PMO(Version=CMQC.MQPMO_VERSION_3, Options=CMQC.MQPMO_SYNCPOINT, NewMsgHandle=sent.msg_handle),
    )
    manager.commit()
    manager.disconnect()


if __name__ == "__main__":
    main(sys.argv[1])
