"""Three real brokers and their controller, which gives up on a silent broker after 2 s in place of Kafka's 9."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from faults.forks import ask
from rig import until
from seqtide.local.broker import Broker

_SHARED = {
    "offsets.topic.replication.factor": "3",
    "offsets.topic.num.partitions": "3",
    "transaction.state.log.replication.factor": "3",
    "transaction.state.log.min.isr": "2",
    "group.min.session.timeout.ms": "1000",
    "broker.session.timeout.ms": "2000",
    "broker.heartbeat.interval.ms": "300",
    "replica.fetch.backoff.ms": "100",
}


class Node(Broker):
    """A broker of `controller`'s cluster, or without one the controller itself."""

    def __init__(self, folder, number, controller=None):
        super().__init__(folder / str(number))
        self.number, self.controller = number, controller or self
        self.cluster_id = self.controller.cluster_id
        self.java_options.append(
            "-XX:TieredStopAtLevel=1"
        )  # It is short-lived, and restarts are most of a run.
        role = "broker" if controller else "controller"
        self.properties |= _SHARED | {"node.id": number, "process.roles": role}

    def addresses(self):
        listener = "CONTROLLER" if self.controller is self else "PLAINTEXT"
        return {
            "listeners": f"{listener}://{self.address}",
            "controller.quorum.voters": f"{self.controller.number}@{self.controller.address}",
        }

    @contextmanager
    def ended(self, how):
        """`how` is kill or stop."""
        getattr(self, how)()
        yield
        self.start()

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Trio:
    def __init__(self, folder):
        self.controller = Node(folder, 9)
        self.brokers = {number: Node(folder, number, self.controller) for number in (1, 2, 3)}
        self.address = ",".join(broker.address for broker in self.brokers.values())

    def __enter__(self):
        try:
            self.start(self.controller, *self.brokers.values())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in (*self.brokers.values(), self.controller):
            node.kill()

    def start(self, *nodes):
        with ThreadPoolExecutor() as pool:
            list(pool.map(Node.start, nodes))

    def admin(self, request):
        return ask(self.address, request)

    def partitions(self, topic=None):
        """Each one's leader, replicas and isr; by default of all topics."""
        described = self.admin(lambda admin: admin.describe_topics(topic and [topic]))
        return [partition for found in described for partition in found["partitions"]]

    def listed(self):
        return {broker["node_id"] for broker in self.admin(lambda admin: admin.describe_cluster())["brokers"]}

    def in_sync(self):
        return all(len(partition["isr"]) == len(partition["replicas"]) for partition in self.partitions())

    def settle(self):
        until(self.in_sync, "all replicas in sync")
