"""Stream processors that do nothing with their events. Run as: baselines.py faust|quix BROKER TOPIC COUNT"""

import asyncio
import os
import sys
from pathlib import Path


def faust_agent(broker: str, topic: str, count: int) -> None:
    import faust

    async def consume() -> None:
        app = faust.App(
            f"faust-{os.getpid()}", broker=f"kafka://{broker}", datadir=Path.cwd(), web_enabled=False
        )

        @app.agent(app.topic(topic, value_serializer="raw"))
        async def empty(events):
            seen = 0
            async for _ in events:
                seen += 1
                if seen == count:
                    os._exit(0)

        await app.start()
        await asyncio.Event().wait()

    asyncio.run(consume())


def quix_decoder(broker: str, topic: str, count: int) -> None:
    from quixstreams import Application

    app = Application(
        broker, consumer_group=f"quix-{os.getpid()}", auto_offset_reset="earliest", loglevel="ERROR"
    )
    seen = iter(range(count - 1, -1, -1))
    app.dataframe(app.topic(topic, value_deserializer="json")).update(lambda _: next(seen) or os._exit(0))
    app.run()


if __name__ == "__main__":
    {"faust": faust_agent, "quix": quix_decoder}[sys.argv[1]](sys.argv[2], sys.argv[3], int(sys.argv[4]))
