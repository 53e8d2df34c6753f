"""Reads a page in Firefox as it is installed, over WebDriver BiDi. Playwright drives only its own build."""

import asyncio
import json
import subprocess
from itertools import count

import aiohttp

from system.programs import program

_WAIT = "new Promise((done) => setInterval(() => {{ const found = {}; if (found) done(JSON.stringify(found)); }}, 50))"


def first_value(url, expression, profile):
    """The first true value of a JavaScript `expression` in the page at `url`."""
    command = [program("firefox"), "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    (profile / "user.js").write_text(
        'user_pref("network.dns.disabled", true);\n'
    )  # No request leaves this machine.
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
        try:
            address = next(line.split()[-1] for line in browser.stderr if "BiDi listening" in line)
            return asyncio.run(asyncio.wait_for(_evaluate(address, url, expression), 120))
        finally:
            browser.terminate()


async def _evaluate(address, url, expression):
    numbers = count()
    async with aiohttp.ClientSession() as session, session.ws_connect(f"{address}/session") as socket:

        async def call(method, **params):
            await socket.send_json({"id": next(numbers), "method": method, "params": params})
            return (await socket.receive_json())["result"]

        await call("session.new", capabilities={})
        context = (await call("browsingContext.create", type="tab"))["context"]
        await call("browsingContext.navigate", context=context, url=url, wait="complete")
        script = {
            "expression": _WAIT.format(expression),
            "target": {"context": context},
            "awaitPromise": True,
        }
        return json.loads((await call("script.evaluate", **script))["result"]["value"])
