"""One Chromium, and the three things that give it the page."""

import json
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

import seqtide
from rig import SEQTIDE, Rig, flags
from rig import seqtide as run
from system.page.browsing import aside
from system.page.events import EVENTS, SETTINGS, SHOP, SHOP_SETTINGS

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
)
expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def visit(browser):
    """Opens a URL. Afterwards: no script failed or was injected, and nothing was asked of another origin."""
    contexts, faults = [], []

    def open_page(url, **options):
        contexts.append(browser.new_context(reduced_motion="reduce", **options))
        page, own = contexts[-1].new_page(), (url.partition("#")[0], "data:", "blob:")
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="package")
def ticks():
    return seqtide.mine(EVENTS, **SETTINGS)


@pytest.fixture(scope="package")
def worker(kafka, tmp_path_factory, ticks):
    with Rig(kafka.address, "page", tmp_path_factory.mktemp("page")) as rig:
        worker = rig.worker(**SETTINGS).ready()
        aside(rig.produce, [b"not JSON"])
        rig.run("send", rig.file(EVENTS), "--flush")
        aside(rig.ticks, len(ticks))
        rig.run("reconcile")
        worker.records = len(aside(rig.records, "transactions"))
        yield worker


@pytest.fixture(scope="package")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (file := folder / "<i>&.jsonl").write_text("\n".join(map(json.dumps, EVENTS)))
    assert run("mine", file, "--report", folder / "out.html", *flags(**SETTINGS)).stdout == ""
    return (folder / "out.html").as_uri()


@pytest.fixture(scope="package")
def explorer(tmp_path_factory):
    (file := tmp_path_factory.mktemp("explore") / "shop.jsonl").write_text("\n".join(map(json.dumps, SHOP)))
    command = [*SEQTIDE, "explore", file, *flags(**SHOP_SETTINGS)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        yield next(line.split()[1] for line in process.stderr if line.startswith("Page:"))
        process.terminate()
    assert process.returncode == 0


@pytest.fixture(params=["worker", "report"])
def url(request):
    found = request.getfixturevalue(request.param)
    return found if request.param == "report" else found.url
