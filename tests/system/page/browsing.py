"""What a reader does on the page, and sees there."""

import csv
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

from rig import until

ROWS = """() => [...document.querySelectorAll("button.row")].map((row) => [
    [...row.querySelectorAll(".step")].map((step) => [...step.querySelectorAll(".chip")].map((c) => c.title)),
    Number(row.querySelector(".support b").textContent.replace(",", "")),
])"""


def aside(function, *arguments):
    """The rig's Kafka clients need an event loop, and Playwright's takes up this thread."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments).result()


def assert_lists(page, patterns):
    assert patterns
    wanted = [[p.steps, p.support if p.score is None else p.observed] for p in patterns]
    until(lambda: page.evaluate(ROWS) == wanted, "the list")


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def ask(page, question):
    page.get_by_role("group", name="Question").get_by_role("button", name=question).click()


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_text("utf-8-sig")


def table(text):
    return list(csv.DictReader(text.splitlines(keepends=True)))


def address(page):
    return parse_qs(urlsplit(page.url).fragment)
