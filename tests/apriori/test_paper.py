"""Each algorithm does what the source text shows it doing."""

import numpy as np
import pytest

from apriori.brute import events_of, histories
from seqtide.apriori import Pass, find_sequences
from seqtide.apriori.algorithms import apriori_some, next_by_hit_ratio
from seqtide.apriori.database import sort_phase
from seqtide.apriori.litemsets import litemset_phase
from seqtide.apriori.maximal import maximal
from seqtide.apriori.room import Room
from seqtide.apriori.rows import apriori_generate, join
from seqtide.apriori.search import Search
from seqtide.apriori.spelling import listed, spell
from seqtide.settings import Apriori

# The text starts the second customer with 2, but its tables of supports need 1.
EXAMPLE = events_of(histories("15 2 3 4", "1 3 4 35", "1 2 3 4", "1 3 5", "4 5"))


def passes(events, **settings):
    done = []
    find_sequences(events, Apriori(min_support=2, **settings), done.append)
    return done


def test_the_join_and_prune_table():
    large = np.array([[1, 2, 3], [1, 2, 4], [1, 3, 4], [1, 3, 5], [2, 3, 4]], np.int32)
    joined = np.concatenate(list(join(large, Room(100)))).tolist()
    in_the_table = [[1, 2, 3, 4], [1, 2, 4, 3], [1, 3, 4, 5], [1, 3, 5, 4]]
    with_themselves = [[*row, row[-1]] for row in large.tolist()]
    assert joined == sorted(in_the_table + with_themselves)
    assert apriori_generate(large, Room(100)).tolist() == [[1, 2, 3, 4]]


def test_apriori_all_counts_every_length():
    assert passes(EXAMPLE) == [
        Pass("litemset", 1, candidates=5, counted=5, large=5),
        Pass("forward", 2, candidates=25, counted=14, large=9),
        Pass("forward", 3, candidates=7, counted=7, large=5),
        Pass("forward", 4, candidates=1, counted=1, large=1),
        Pass("forward", 5, candidates=0, counted=0, large=0),
    ]


def test_apriori_some_counts_fewer_3_sequences_than_apriori_all():
    database, room, done = sort_phase(EXAMPLE), Room(100), []
    litemsets = litemset_phase(database, 2, room)
    search = Search(database, litemsets.places, 2, room, on_pass=done.append)
    apriori_some(search, next_length=lambda length, _: 2 * length)  # the example's own `next`
    found = listed(spell(maximal(search, litemsets), litemsets.items.at, database.names))

    assert list(map(str, found)) == ["1 → 2 → 3 → 4", "1 → 3 → 5", "4 → 5"]
    some, every = (sum(one.counted for one in run if one.length == 3) for run in (done, passes(EXAMPLE)))
    assert (some, every) == (3, 7)


@pytest.mark.parametrize(
    ("hit_ratio", "length"),
    [(0, 4), (0.665, 4), (0.666, 5), (0.75, 6), (0.8, 7), (0.85, 8), (0.9, 8), (1, 8)],
)
def test_next_follows_the_hit_ratio(hit_ratio, length):
    assert next_by_hit_ratio(3, hit_ratio) == length


def test_apriori_some_never_counts_what_a_longer_sequence_holds():
    done = passes(events_of(histories(*["a b c d e f g h i"] * 2)), algorithm="some")
    assert [(one.length, one.counted) for one in done if one.phase == "forward" and one.counted][1:] == [
        (3, 84),
        (8, 9),
    ]
    backward = {one.length: one.counted for one in done if one.phase == "backward"}
    assert backward == {9: 1, 7: 0, 6: 0, 5: 0, 4: 0}


def test_dynamic_some_runs_its_four_phases():
    assert passes(EXAMPLE, algorithm="dynamic")[1:] == [
        Pass("initialization", 2, candidates=25, counted=14, large=9),
        Pass("forward", 4, candidates=2, counted=2, large=1),
        Pass("forward", 6, candidates=0, counted=0, large=0),
        Pass("intermediate", 3, candidates=7, counted=0, large=None),
        Pass("intermediate", 5, candidates=0, counted=0, large=None),
        Pass("backward", 3, candidates=7, counted=3, large=1),
    ]
