"""From the nodes that a search kept to named patterns, each with the supports that its measures need."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqtide.mining.flat import Flat, by_name, cut, extend, flatten, in_order, mirror, nest
from seqtide.mining.funnels import count_prefixes, last_steps
from seqtide.mining.growth import Goal
from seqtide.mining.proof import Prover
from seqtide.mining.roots import Roots
from seqtide.mining.scope import Scope, View
from seqtide.mining.scratch import scratch
from seqtide.mining.search import Outcome
from seqtide.mining.tree import Tree


class Answer(NamedTuple):
    """One entry for each pattern, in the order of a tick."""

    steps: list[list[list[str]]]
    funnels: list[list[int]]
    """The support of each prefix."""
    supports: NDArray[np.int64]
    """Three rows: the support of the pattern, of its steps before the last (0 if none), and of the last alone."""
    exact_above: int | None


NOTHING = Answer([], [], np.empty((3, 0), np.int64), None)


def answer(scope: Scope, view: View, roots: Roots, tree: Tree, goal: Goal, outcome: Outcome) -> Answer:
    flat = _closed(view, tree, goal, outcome)
    if not len(flat.items):
        return NOTHING._replace(exact_above=outcome.level if outcome.cut else None)
    names = scope.names(view.items)
    flat, used = by_name(mirror(flat) if scope.backwards else flat, names)
    order = in_order(flat, by_support=bool(flat.supports.all()))  # Prefixes to count should be neighbours.
    supports = _measure(scope, view, roots, flat, used, order)
    order = order[np.argsort(-supports[0, order], kind="stable")][: goal.pattern_limit]
    steps, funnels = nest(flat, names[used]), cut(flat.supports.tolist(), flat.first)
    complete = not outcome.cut and len(order) == len(steps)
    steps, funnels = [steps[at] for at in order.tolist()], [funnels[at] for at in order.tolist()]
    return Answer(steps, funnels, supports.take(order, 1), None if complete else outcome.level)


def _closed(view: View, tree: Tree, goal: Goal, outcome: Outcome) -> Flat:
    closed = np.array(outcome.closed, np.int64)
    certain = tree.nodes["support"][closed] > (outcome.level if outcome.cut else 0)
    flat = flatten(tree, closed[certain])
    if not len(candidates := closed[~certain]):
        return flat
    largest = candidates[np.argsort(-tree.nodes["size"][candidates], kind="stable")[: 4 * goal.top]]
    seeds = nest(flatten(tree, largest), np.arange(len(view.items)))
    proven = Prover(*view.layout, goal).prove(seeds, outcome.level, goal.top - len(flat.first) + 1)
    return extend(flat, proven, outcome.level)


def _measure(
    scope: Scope, view: View, roots: Roots, flat: Flat, used: NDArray[np.intp], order: NDArray[np.intp]
) -> NDArray[np.int64]:
    """Completes `flat.supports`, and returns `Answer.supports`. `used` is the place in `view` of each item."""
    last, known = flat.first[1:] - 1, flat.supports.all()
    if known and (flat.start[last + 1] - flat.start[last] == 1).all():
        places = used[flat.items[flat.start[last]]]
        alone = scope.supports()[view.items[places]] if scope.filtered else roots.supports[places]
    else:
        if scope.filtered:
            layout, singles = scope.unfiltered(view.items[used]), np.zeros(len(used), np.int64)
        else:
            layout, singles, flat = view.layout, roots.supports, flat._replace(items=used[flat.items])
        space = scratch(0, len(layout[0].every))
        if not known:
            count_prefixes(*layout, space, flat, order)
        alone = last_steps(*layout, space, flat, singles)
    return np.array([flat.supports[last], flat.supports[last - 1] * (last > flat.first[:-1]), alone])
