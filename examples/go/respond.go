// Respond answers one request in one unit of work. To "Hello" with the property name = "Ada" it replies "Hello, Ada".
//
//	CGO_CFLAGS="-I$MQ_INSTALLATION_PATH/inc" CGO_LDFLAGS="-L$MQ_INSTALLATION_PATH/lib64" go build
//	MQSERVER='DEV.APP.SVRCONN/TCP/localhost(1414)' ./respond DEV.QUEUE.1
//
// If the group has passwords, set MQ_USER and MQ_PASSWORD.
package main

import (
	"fmt"
	"log"
	"os"

	mq "github.com/ibm-messaging/mq-golang/v5/ibmmq"
)

const utf8 = 1208

// When a program ends without disconnecting, its unit of work is backed out.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func connect() (mq.MQQueueManager, error) {
	options := mq.NewMQCNO()
	if user := os.Getenv("MQ_USER"); user != "" {
		options.SecurityParms = mq.NewMQCSP()
		options.SecurityParms.AuthenticationType = mq.MQCSP_AUTH_USER_ID_AND_PWD
		options.SecurityParms.UserId = user
		options.SecurityParms.Password = os.Getenv("MQ_PASSWORD")
	}
	return mq.Connx("", options)
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: respond QUEUE")
	}
	manager, err := connect()
	check(err)

	source := mq.NewMQOD()
	source.ObjectName = os.Args[1]
	requests, err := manager.Open(source, mq.MQOO_INPUT_SHARED|mq.MQOO_FAIL_IF_QUIESCING)
	check(err)

	request := mq.NewMQMD()
	request.CodedCharSetId = utf8
	get := mq.NewMQGMO()
	get.Options = mq.MQGMO_SYNCPOINT | mq.MQGMO_WAIT | mq.MQGMO_FAIL_IF_QUIESCING |
		mq.MQGMO_CONVERT | mq.MQGMO_PROPERTIES_IN_HANDLE
	get.WaitInterval = 30_000
	get.MsgHandle, err = manager.CrtMH(mq.NewMQCMHO())
	check(err)
	greeting, _, err := requests.GetSlice(request, get, make([]byte, 0, 1024))
	check(err)
	_, name, err := get.MsgHandle.InqMP(mq.NewMQIMPO(), mq.NewMQPD(), "name")
	check(err)

	destination := mq.NewMQOD()
	destination.ObjectName = request.ReplyToQ
	destination.ObjectQMgrName = request.ReplyToQMgr

	reply := mq.NewMQMD()
	reply.MsgType = mq.MQMT_REPLY
	reply.CorrelId = request.MsgId
	reply.Persistence = request.Persistence
	reply.Format = mq.MQFMT_STRING
	reply.CodedCharSetId = utf8

	put := mq.NewMQPMO()
	put.Options = mq.MQPMO_SYNCPOINT
	put.NewMsgHandle, err = manager.CrtMH(mq.NewMQCMHO())
	check(err)
	check(put.NewMsgHandle.SetMP(mq.NewMQSMPO(), "responder", mq.NewMQPD(), "Go"))
	check(manager.Put1(destination, reply, put, fmt.Appendf(nil, "%s, %v", greeting, name)))

	check(manager.Cmit())
	check(manager.Disc())
}
