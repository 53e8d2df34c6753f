from random import Random

import pytest

from apriori.brute import events_of, histories, large_and_maximal, random_rows, rows_of
from seqtide.apriori import counting, find_sequences, rows
from seqtide.errors import InputError, SeqtideError
from seqtide.settings import Apriori
from shared import cases

VARIANTS = [
    {"algorithm": "all"},
    {"algorithm": "some"},
    *({"algorithm": "dynamic", "step": n} for n in (1, 2, 3)),
]


def patterns(data, **settings):
    return [
        {"steps": pattern.steps, "support": pattern.support}
        for pattern in find_sequences(events_of(data), Apriori.load(settings)).patterns
    ]


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize("case", cases("apriori"))
def test_cases(case, variant):
    assert patterns(rows_of(case), **case["options"], **variant) == case["maximal"]
    assert patterns(rows_of(case), **case["options"], **variant, large=True) == case["large"]


@pytest.mark.parametrize("seed", range(150))
def test_agrees_with_brute_force(seed, monkeypatch):
    random = Random(seed)
    if seed % 2:
        monkeypatch.setattr(counting, "BATCH", 3)
        monkeypatch.setattr(rows, "JOIN_BATCH", 20)
    data, threshold = random_rows(random), random.randint(1, 3)
    max_length = random.choice([1, 2, 3] if threshold == 1 else [None, None, 2, 3, 4, 5])
    large, maximal = large_and_maximal(data, threshold, max_length)
    for variant in VARIANTS:
        assert patterns(data, min_support=threshold, max_length=max_length, **variant) == maximal
        assert patterns(data, min_support=threshold, max_length=max_length, **variant, large=True) == large


@pytest.mark.parametrize("seed", range(20))
def test_long_sequences_agree_with_brute_force(seed):
    random = Random(seed)
    data = histories(*(" ".join(random.choices("ab", k=11)) for _ in range(4)))
    _, maximal = large_and_maximal(data, 2, None)
    assert max(len(pattern["steps"]) for pattern in maximal) > 6
    for variant in VARIANTS:
        assert patterns(data, min_support=2, **variant) == maximal


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize("data", [[], [("ann", 1, [])], histories("a", "b")])
def test_nothing_is_large(data, variant):
    assert patterns(data, min_support=2, **variant) == []


@pytest.mark.parametrize(
    ("min_support", "threshold"),
    [(0.07, 7), ("0.07", 7), ("7%", 7), ("7.01 %", 8), (7, 7), ("1", 1), (1.0, 100), (1e-5, 1), ("1/3", 34)],
)
def test_thresholds_are_exact(min_support, threshold):
    assert Apriori(min_support=min_support).threshold(100) == threshold


@pytest.mark.parametrize("bad", [0, "0", 0.0, "0%", -1, "-5%", 2.5, "101%", "nan", "1e999", "1/0", "", True])
def test_a_bad_threshold_is_refused(bad):
    with pytest.raises(InputError, match=r"--min-support .* such as 0\.25 or 25%"):
        Apriori.load({"min_support": bad})


def test_customers_with_no_litemset_count_in_the_total():
    data = [*histories("a b", "a b", "w", "x", "y"), ("no transaction", 1, [])]
    assert find_sequences(events_of(data), Apriori(min_support="50%")) == ([], 5, 3)
    assert patterns(data, min_support="40%") == [{"steps": [["a"], ["b"]], "support": 2}]


def test_pass_two_needs_no_room_for_all_pairs():
    data = [(f"{twin}{n}", 0, [str(n)]) for n in range(500) for twin in "xy"]
    assert len(patterns(data, min_support=2, max_candidates=1_000)) == 500


@pytest.mark.parametrize(
    ("history", "variant", "advice"),
    [
        ("abcdefghijklmnopqrstuvwxyz", {}, "litemsets .* raise --min-support or, .* --max-candidates"),
        (" ".join("abcdefghijklmnopqrstuvwxyz"), {}, "4-sequences .* --max-length 3"),
        (" ".join("abcdefghijklmnopqrstuvwxyz"), {"algorithm": "dynamic"}, "4-sequences .* --max-length 3"),
        (" ".join("abcdefghabcdefgh"), {"algorithm": "some"}, "--algorithm all makes fewer"),
    ],
)
def test_too_many_candidates_name_the_setting_to_change(history, variant, advice):
    with pytest.raises(SeqtideError, match=advice):
        patterns(histories(history, history), min_support=2, max_candidates=10_000, **variant)
