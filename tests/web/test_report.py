"""What `mine --report` puts in its file. tests/system/test_page.py opens one."""

import json
import re

import pytest

import seqtide
from seqtide.api import ticks
from seqtide.files import read
from seqtide.settings import Mining
from seqtide.web.report import Report
from workloads import shoppers


def test_it_holds_the_last_ticks_and_says_how_many(tmp_path):
    name = "</script><!--<script>"
    rows = [event | {"items": [*event["items"], name]} for event in shoppers(4, 900, 700, customers=9)]
    settings, said = Mining(window_length="10s", window_count=9, top=3, max_length=2, max_gap="30s"), []
    report, events = Report(tmp_path / "out.html", name), read(rows, settings, said.append)
    mined = [json.loads(tick.to_json()) for tick in report.keep(ticks(events, settings, said.append))]
    report.write(events, said.append)
    page = (tmp_path / "out.html").read_text("utf-8")
    assert name not in page
    assert not re.search(r'(src|href)="(?!data:)[^"]*\.(js|css)"', page)
    (segment,) = json.loads(re.search('id="data">(.*?)</script>', page)[1])["segments"]
    assert segment["ticks"] == mined[-60:]
    assert (
        [found["funnel"] for found in segment["explanations"]]
        == [p["funnel"] for p in mined[-1]["patterns"]]
        != []
    )
    assert "the last 60 of 70 ticks" in said[0]


@pytest.mark.parametrize("name", ["events.csv", "missing/out.html"])
def test_a_wrong_path_is_refused_before_mining(tmp_path, name):
    with pytest.raises(seqtide.InputError, match="--report"):
        Report(tmp_path / name, "")
