module respond

go 1.19

require github.com/ibm-messaging/mq-golang/v5 v5.7.0
