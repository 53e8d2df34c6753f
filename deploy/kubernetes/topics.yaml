# Written by `make generate`. Do not edit.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: seqtide.transactions
  labels:
    strimzi.io/cluster: kafka
spec:
  partitions: 6
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: '604800000'
    unclean.leader.election.enable: 'false'
    min.insync.replicas: '2'
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: seqtide.journal
  labels:
    strimzi.io/cluster: kafka
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: '-1'
    retention.bytes: '-1'
    message.timestamp.type: LogAppendTime
    max.message.bytes: '4194304'
    segment.bytes: '134217728'
    unclean.leader.election.enable: 'false'
    min.insync.replicas: '2'
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: seqtide.patterns
  labels:
    strimzi.io/cluster: kafka
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: '2592000000'
    unclean.leader.election.enable: 'false'
    min.insync.replicas: '2'
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: seqtide.dead-letters
  labels:
    strimzi.io/cluster: kafka
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: delete
    max.message.bytes: '4194304'
    retention.ms: '604800000'
    unclean.leader.election.enable: 'false'
    min.insync.replicas: '2'
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: seqtide.reconciliations
  labels:
    strimzi.io/cluster: kafka
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: '2592000000'
    unclean.leader.election.enable: 'false'
    min.insync.replicas: '2'
