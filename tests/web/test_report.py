"""What `mine --report` puts in its file. tests/system/page opens one."""

import json
import re

import pytest

import seqtide
from seqtide.settings import Mining
from seqtide.web import report
from workloads import shoppers

NAME = "</script><!--<script>"
ROWS = [event | {"items": [*event["items"], NAME]} for event in shoppers(4, 900, 700, customers=9)]
SETTINGS = {"window_length": "10s", "window_count": 9, "top": 3, "max_length": 2, "max_gap": "30s"}


def written(folder, source=ROWS, **settings):
    mined = seqtide.report(source, folder / "out.html", **settings)
    page = (folder / "out.html").read_text("utf-8")
    assert NAME not in page
    assert not re.search(r'(src|href)="(?!data:)[^"]*\.(js|css)"', page)
    return [json.loads(tick.to_json()) for tick in mined], json.loads(
        re.search('id="data">(.*?)</script>', page)[1]
    )


def test_it_holds_the_last_ticks_of_each_query_with_their_own_evidence(tmp_path):
    mined, data = written(
        tmp_path, **SETTINGS, queries={"close": {"top": 1, "consecutive": True, "max_length": 2}}
    )
    assert (len(mined), data["omitted"]) == (140, 20)
    for listed in data["lists"]:
        assert listed["ticks"] == [tick for tick in mined if tick.get("name") == listed["name"]][-60:]
        explained = {(found["end"], found["id"]): found["funnel"] for found in listed["explanations"]}
        assert (
            explained
            == {(t["end"], p["id"]): p["funnel"] for t in listed["ticks"] for p in t["patterns"]}
            != {}
        )
    assert [query["name"] for query in data["queries"]] == [listed["name"] for listed in data["lists"]]


def test_short_of_room_it_explains_the_last_tick_and_then_each_ticks_first(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "EXPLAINED_IN_ALL", 30)
    mined, data = written(tmp_path, **SETTINGS)
    last, earlier = mined[-1]["patterns"], mined[-2::-1]
    wanted = [*last, *(tick["patterns"][0] for tick in earlier)][:30]
    assert [found["funnel"] for found in data["lists"][0]["explanations"]] == [p["funnel"] for p in wanted]


def test_it_knows_the_command_that_reads_the_same_events(tmp_path):
    (file := tmp_path / "a b.csv").write_text("who,time,item\nann,1,x|y\nbob,1,x\n")
    _, data = written(tmp_path, file, customer_field="who", item_separator="|", window_count=4, rank="trend")
    flags = ["--window-count", "4", "--customer-field", "who", "--item-separator", "|"]
    assert data["command"] == ["seqtide", "explain", str(file), *flags]


@pytest.mark.parametrize("name", ["events.csv", "missing/out.html"])
def test_a_wrong_path_is_refused_before_mining(tmp_path, name):
    with pytest.raises(seqtide.InputError, match="--report"):
        report.Report(tmp_path / name, [], Mining())
