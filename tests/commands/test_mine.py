import json

import pytest

import seqtide as api
from oracle import listed
from rig import mined, seqtide
from shared import SHARED, needs_shared

CSV = "customer,time,item\nann,1,tea\nann,2,{0}\nbob,1,tea\nbob,3,{0}\neve,1,tea\n"


def core(tick):
    patterns = [{"steps": pattern["steps"], "support": pattern["support"]} for pattern in tick["patterns"]]
    return {key: tick[key] for key in ("start", "end", "customers", "transactions")} | {"patterns": patterns}


@needs_shared
@pytest.mark.parametrize("top", [100, 1000])
@pytest.mark.parametrize("name", ["bms2", "kosarak70k", "msnbc", "sign", "quest100k"])
def test_public_sets(name, top):
    expected = json.loads((SHARED / f"data/expected/{name}-top{top}.json").read_text())
    (tick,) = mined(SHARED / f"data/{name}.spmf.gz", **expected["options"])
    assert tick["complete"]
    assert core(tick)["patterns"] == expected["patterns"]


@needs_shared
def test_online_retail_ticks():
    expected = (SHARED / "data/expected/online_retail-ticks.jsonl").read_text().splitlines()
    ticks = mined(
        SHARED / "data/online_retail.parquet", window_length="7d", window_count=13, top=50, max_length=4
    )
    assert [core(tick) for tick in ticks[4:]] == [json.loads(line) for line in expected]


def test_the_table_shows_markup_and_escape_codes_as_text():
    shown = seqtide("mine", "-", input=CSV.format("[bold]\x1b[2J:smile:")).stdout
    assert "3 customers, 5 transactions" in shown
    assert "66.7%" in shown
    assert r"tea → [bold]\x1b[2J:smile:" in shown


def test_a_flag_beats_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    (tmp_path / "seqtide.toml").write_text(
        'top = 3\nmax-length = 3\nmin_support = 3\nbroker = "elsewhere:1"\n'
    )
    monkeypatch.setenv("SEQTIDE_MAX_LENGTH", "4")
    monkeypatch.setenv("SEQTIDE_TOP", "4")
    query = json.loads(
        seqtide("mine", "-", "--json", "--top", 5, input=CSV.format("milk"), cwd=tmp_path).stdout
    )["query"]
    assert (query["top"], query["max_length"], query["min_support"]) == (5, 4, 3)


def test_the_python_api_takes_events_and_names_a_bad_setting():
    events = [{"customer": c, "time": t, "items": x} for c in (7, "8") for t, x in ((1, ["a", 7]), (61, "b"))]
    assert listed(api.mine(events, top=1)) == [{"steps": [["7", "a"], ["b"]], "support": 2}]
    assert [len(tick.patterns) for tick in api.mine(events, window_length="1m")] == [0, 1]
    assert [str(pattern) for pattern in api.sequences(events, min_support="100%")] == ["7 + a → b"]
    with pytest.raises(api.InputError, match="no setting 'tops'; did you mean 'top'"):
        api.mine(events, tops=1)


def test_sequences_keep_segments_apart():
    events = [(who, time, item, shop) for who, shop in ("ax", "bx", "cy") for time, item in enumerate("pq")]
    found = api.sequences(events, min_support=1, segment_field="shop")
    supports = {shop: [(str(pattern), pattern.support) for pattern in own] for shop, own in found.items()}
    assert supports == {"x": [("p → q", 2)], "y": [("p → q", 1)]}
