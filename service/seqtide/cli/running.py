"""Signals and logs, for the commands that run until they are stopped."""

import asyncio
import json
import logging
import signal
from collections.abc import Coroutine
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from seqtide.cli.terminal import plain

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_STOP_SECONDS = 20


def interrupt_on_signals() -> None:
    """Have the first stop signal raise KeyboardInterrupt. Later ones do not disturb the clean-up."""

    def interrupt(*_: object) -> None:
        _handle(lambda *_: None)
        raise KeyboardInterrupt

    _handle(interrupt)


def run_until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """Run `work`. A stop signal cancels it, and is a normal end. Later ones do not disturb the clean-up."""

    async def run() -> None:
        task, loop = asyncio.ensure_future(work), asyncio.get_running_loop()

        def cancel() -> None:
            task.cancel()
            loop.call_later(_STOP_SECONDS, cancel)  # aiokafka can swallow a cancellation.

        def stop(*_: object) -> None:
            _handle(lambda *_: None)
            loop.call_soon_threadsafe(cancel)

        _handle(stop)
        try:
            with suppress(asyncio.CancelledError):
                await task
        finally:
            _handle(lambda *_: None)

    quiet_libraries()
    asyncio.run(run())


def quiet_libraries() -> None:
    """aiokafka logs each retry as an error. What cannot be retried reaches seqtide as an exception."""
    for name in ("aiokafka", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def start_logging(as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines(as_json))
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    logging.getLogger("seqtide").setLevel(logging.INFO)


class _Lines(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = f"{datetime.fromtimestamp(record.created, UTC):%Y-%m-%dT%H:%M:%SZ}"
        level, message = record.levelname.lower(), super().format(record)
        if self._as_json:
            return json.dumps({"time": time, "level": level, "message": message})
        return f"{time} {level} {plain(message)}"


def _handle(handler: Any) -> None:
    for number in _SIGNALS:
        if number != getattr(signal, "SIGHUP", None) or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, handler)
