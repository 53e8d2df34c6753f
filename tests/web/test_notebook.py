"""What an answer says of itself in a notebook or at a prompt."""

import html

import seqtide


def test_an_answer_states_its_limits_and_never_rounds_to_all():
    events = [(who, time, item) for who in range(2_500) for time, item in ((1, "a"), (2, "b"))][:-1]
    limits = {"max_gap": "1m", "exclude": "<x>"}
    for answer in (seqtide.mine(events, **limits), seqtide.explain(events, "a -> b", **limits)):
        for words in (">99.9%", "With max_gap='1m', exclude=['<x>']"):
            assert words in repr(answer)
            assert html.escape(words) in answer._repr_html_()
