"""Joins a Ray cluster, or starts a private one, with the token on and nothing reported to anyone."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from seqtide.errors import InputError, SeqtideError

LOCAL, _AUTO = "local", "auto"
ENVIRONMENT = {
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_AUTO_CONNECT": "0",  # A call that comes after the end would start a Ray with other settings.
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # It takes SIGTERM for a crash.
}
_LOOPBACK = ("127.0.0.1", "localhost")
_CONNECT_SECONDS = 10
_OBJECT_STORE = 256 * 2**20
"""Only messages in flight lie there. Ray would otherwise set aside 30% of the machine."""

_lock = threading.RLock()
_users: list[str] = []
"""The address of each open connection. Ray has one connection for a process, which they share."""


@contextmanager
def connection(address: str) -> Iterator[None]:
    """If the program has connected to Ray by itself, that connection is used and left open."""
    if address not in (LOCAL, _AUTO):
        _reach(address)
    os.environ.update(ENVIRONMENT)  # Ray reads them as it is imported.
    import ray

    with _lock:
        is_ours = bool(_users) or not ray.is_initialized()
        if _users and address != _users[0]:
            raise InputError(
                f"this process is still connected to the Ray at {_users[0]}; close that stream first"
            )
        if is_ours:
            if not _users:
                _connect(address)
            _users.append(address)
    try:
        yield
    finally:
        with _lock:
            if is_ours:
                _users.pop()
                if not _users:
                    ray.shutdown()


@contextmanager
def on_loopback() -> Iterator[None]:
    """A Ray that is started or joined within this block talks to no other machine."""
    from ray._private import node, ray_constants, services

    with (
        # Otherwise Ray takes 127.0.0.1 to mean the address from which a public DNS server is reached.
        patch.object(services, "node_ip_address_from_perspective", return_value=_LOOPBACK[0]),
        # The same, in its processes.
        patch.dict(os.environ, {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
        # Even with the dashboard and usage reports off, this process asks the clouds' metadata services where it is.
        patch.object(node.Node, "start_api_server"),
    ):
        yield


def _reach(address: str) -> None:
    """Ray itself would try for many minutes before it said that no head is there."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) >= 2**16:
        raise InputError(f"--ray {address!r} is not valid: give the HOST:PORT of the head, auto or local")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        raise SeqtideError(f"no Ray answers at {address} ({error.strerror or error}); check --ray") from None


def _connect(address: str) -> None:
    import ray
    from ray.exceptions import AuthenticationError

    options: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
    if address == LOCAL:
        options |= {"include_dashboard": False, "object_store_memory": _OBJECT_STORE}
        # Ray would ask a metadata service about any TPU that it found.
        options |= {"num_gpus": 0, "resources": {"TPU": 0}}
    with ExitStack() as stack:
        if address == LOCAL or address.rpartition(":")[0] in _LOOPBACK:
            stack.enter_context(on_loopback())
            options["_node_ip_address"] = _LOOPBACK[0]
        if threading.current_thread() is threading.main_thread():  # Ray takes this signal for itself.
            stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        try:
            ray.init(address, **options)
        except AuthenticationError:
            raise SeqtideError(
                f"the Ray at {address} needs its token; set RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH to the cluster's"
            ) from None
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise SeqtideError(
                f"cannot join the Ray at {address} ({str(error).splitlines()[0].rstrip('.')}); "
                "check --ray, and that `ray start` has made this machine one of its nodes"
            ) from None
