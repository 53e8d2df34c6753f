"""One Apache Kafka node in KRaft mode, on loopback."""

import base64
import os
import socket
import subprocess
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Self

from seqtide.errors import InputError, SeqtideError
from seqtide.local.jars import KAFKA_VERSION, classpath, java

HOST = "127.0.0.1"
_START_SECONDS = 90
_STOP_SECONDS = 20
_ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "offsets.retention.minutes": str(10 * 365 * 24 * 60),
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "group.initial.rebalance.delay.ms": "0",
    "log.cleaner.dedupe.buffer.size": str(8 * 2**20),
    "num.partitions": "6",
}
_given: set[int] = set()
"""The system may offer a port again before its first taker listens there."""


def free_port(wanted: int = 0) -> int | None:
    """`wanted` if nothing listens there, else None. 0 asks for any free port that was not given before."""
    try:
        with socket.create_server((HOST, wanted)) as probe:
            port = int(probe.getsockname()[1])
            if not wanted and port in _given:
                return free_port()
    except OSError:
        return None
    _given.add(port)
    return port


class Broker:
    """Keeps its topics in `data`, and finds them there when it is started again."""

    def __init__(self, data: Path, port: int = 0, say: Callable[[str], None] = lambda _: None) -> None:
        self.data, self.port, self._say = data.resolve(), port or free_port(), say
        self.address = f"{HOST}:{self.port}"
        self.log = self.data / "kafka.log"
        self.properties = dict(_ONE_NODE)
        self.listeners = {"PLAINTEXT": self.address}
        self.format_options: list[str] = []
        self.version = KAFKA_VERSION
        self.java_options = ["-Xmx1g", "-XX:+UseSerialGC"]
        self.cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        """Given to `data` when it is new."""
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Returns once the broker serves clients. Leaves no process behind if it raises."""
        if not free_port(self.port or 0):
            raise SeqtideError(
                f"port {self.port} is taken; stop what listens there, or choose another with --port"
            )
        jvm = [java(), *self.java_options, "-cp", classpath(self.version, self._say)]
        settings = self._configure()
        with self.log.open("wb") as log:
            if not (self.data / "topics" / "meta.properties").exists():
                tool = [
                    "kafka.tools.StorageTool",
                    "format",
                    f"--cluster-id={self.cluster_id}",
                    "--config",
                    settings,
                ]
                if subprocess.call(
                    [*jvm, "-XX:TieredStopAtLevel=1", *tool, *self.format_options], stdout=log, stderr=log
                ):
                    raise self._failed()
            self.process = subprocess.Popen(
                [*jvm, "kafka.Kafka", settings], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            deadline = time.monotonic() + _START_SECONDS
            while b"Kafka Server started" not in self.log.read_bytes():
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise self._failed()
                time.sleep(0.05)
        except BaseException:
            self.kill()
            raise

    def wait(self) -> None:
        """Block while the broker runs. Raises SeqtideError when it ends by itself."""
        if self.process:
            self.process.wait()
        raise self._failed()

    def stop(self) -> None:
        if self.process:
            self.process.terminate()
            try:
                self.process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                pass
            finally:
                self.kill()

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def addresses(self) -> dict[str, str]:
        """The settings that say where this node listens, and where its controller does."""
        controller = f"{HOST}:{free_port()}"
        served = [f"{name}://{at}" for name, at in self.listeners.items()]
        return {
            "listeners": ",".join([*served, f"CONTROLLER://{controller}"]),
            "advertised.listeners": ",".join(served),
            "controller.quorum.voters": f"1@{controller}",
        }

    def _configure(self) -> str:
        properties = self.properties | self.addresses() | {"log.dirs": (self.data / "topics").as_posix()}
        path = self.data / "server.properties"
        try:
            self.data.mkdir(parents=True, exist_ok=True)
            text = "".join(f"{key}={value}\n" for key, value in properties.items())
            path.write_text("".join(c if c.isascii() else f"\\u{ord(c):04x}" for c in text))
        except OSError as error:
            raise InputError(
                f"{self.data} cannot be written ({error.strerror}); choose another with --data"
            ) from None
        return os.fspath(path)

    def _failed(self) -> SeqtideError:
        causes = [line for line in self.log.read_text(errors="replace").splitlines() if "Exception" in line]
        return SeqtideError(
            f"Kafka stopped{f' ({causes[-1].strip()[:300]})' if causes else ''}; see {self.log}"
        )
