"""Which fields are likely to be the customer, the time and the items, by their names and their values."""

from collections.abc import Mapping, Sequence
from typing import Any

from seqtide.decoding.paths import fold, match
from seqtide.decoding.shaping import KAFKA_KEY, KAFKA_TIME, ROW, Shaping
from seqtide.files.quoting import sql_name
from seqtide.inspecting.profiles import Profile
from seqtide.settings import Fields


def _weights(groups: Mapping[int, str]) -> dict[str, int]:
    return {word: weight for weight, words in groups.items() for word in words.split()}


# What a word in a field's path says for the field, or against it. Only the order of the weights matters much.
_CUSTOMER = _weights(
    {
        10: "customer customerid user userid uid",
        8: "client member shopper buyer visitor account case patient person household player subscriber",
        6: "email anonymous distinct",
        4: "session sessionid cookie device phone billing",
        2: "ip addr",
        -9: "agent country city state zip region type group segment status age gender note count before",
    }
)
_ITEMS = _weights(
    {
        10: "sku",
        8: "product item lineitem stock article activity goods",
        5: "event action page path url screen category",
        3: "description title",
        -9: "price quantity qty amount total count tax discount currency status vendor brand before",
    }
)
_TIME = _weights(
    {
        4: "time timestamp ts tstamp created ordered occurred",
        3: "date at complete step",
        -9: "birth updated modified shipped fulfilled cancelled sent received expire zone previous first etl",
    }
)
_NAMING = {"id", "name", "code", "number", "key"}
"""A field with one of these words says which thing it is, and not what the thing is like."""

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
_DATE = r"(?:\w+,? )?(?:\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}|[A-Za-z]{3,9} \d\d?,? \d{4})"
_DATE_AND_CLOCK = rf"{_DATE}\D+{_CLOCK}.*"
_EPOCH = r"[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?"
"""The years 2001 to 2065, in seconds, milliseconds, microseconds or nanoseconds."""
_WHOLE = r"-?\d+(?:\.0+)?"
_NO_NAME = rf"(?i)true|false|-?\d*[.,](?!0+$)\d{{1,4}}|{_DATE}(?:\D+{_CLOCK}.*)?|{_CLOCK}"
_RARE = 0.1
"""A field that no more of the records have is not chosen for its name alone."""
_ENOUGH = 20
"""From this many values on, a field in which none repeats is taken to number the records."""


def guess(found: Sequence[Profile], given: Fields, *, on_kafka: bool) -> dict[str, Any]:
    """The settings to add to `given`, for the parts of an event that it does not find among the fields."""
    paths = [profile.path for profile in found]
    filled = [profile.path for profile in found if profile.filled > _RARE]
    shaping = Shaping(given)
    open_roles = {
        role
        for role, wanted in shaping.direct.items()
        if f"{role}_field" not in given.model_fields_set and not any(match(filled, path) for path in wanted)
    }
    taken = {fold(path) for role in shaping.roles.keys() - open_roles for path in shaping.sources(role)}
    guesses = _Guesses([profile for profile in found if profile.rows and fold(profile.path) not in taken])

    named_time = next((p for p in found if p.path in match(paths, given.time_field)), None)
    if named_time and "time" in shaping.direct and named_time.mostly(_CLOCK):
        guesses.join_date_to(named_time, given.time_field)
    elif "time" in open_roles:
        guesses.time(otherwise=KAFKA_TIME if on_kafka else ROW)
    if "customer" in open_roles:
        guesses.customer(otherwise=KAFKA_KEY if on_kafka else None)
    items = guesses.items() if "items" in open_roles else None
    if on_kafka and items and items.filled < 1 and not given.where:  # The others would all be dead letters.
        guesses.settings["where"] = f"{sql_name(items.path)} IS NOT NULL"
    if guesses.definitions:
        guesses.settings["define"] = [*given.define, *guesses.definitions]
    return guesses.settings


class _Guesses:
    """Each guess takes its field out of the running for the next."""

    def __init__(self, free: list[Profile]) -> None:
        self._free = free
        self.settings: dict[str, Any] = {}
        self.definitions: list[str] = []

    def time(self, otherwise: str) -> None:
        single = [profile for profile in self._free if not profile.is_list]
        exact = [
            p for p in single if p.mostly(_DATE_AND_CLOCK) or (p.mostly(_EPOCH) and _score(p, _TIME) > 0)
        ]
        dates = [profile for profile in single if profile.mostly(_DATE)]
        clocks = [profile for profile in single if profile.mostly(_CLOCK)]
        counters = [p for p in single if p.mostly(r"\d+(?:\.\d+)?") and _score(p, _TIME) > 0]
        if dates and clocks and not exact:
            self.join_date_to(clocks[0], "time")
        elif candidates := exact or dates or counters:
            self._take("time", max(candidates, key=lambda p: (round(p.filled, 1), _score(p, _TIME))))
        else:
            self.settings["time_field"] = otherwise

    def join_date_to(self, clock: Profile, name: str) -> None:
        if date := next((profile for profile in self._free if profile.mostly(_DATE)), None):
            self.definitions.append(f"{name}={sql_name(date.path)} || ' ' || {sql_name(clock.path)}")

    def customer(self, otherwise: str | None) -> None:
        candidates = [profile for profile in self._names() if _varies(profile) and not profile.is_list]
        ranked = sorted(
            (p for p in candidates if _score(p, _CUSTOMER) > 0), key=lambda p: -_score(p, _CUSTOMER)
        )
        if not ranked:
            if otherwise:
                self.settings["customer_field"] = otherwise
            elif unnamed := [profile for profile in candidates if _score(profile, _ITEMS) <= 0]:
                self._take("customer", next(filter(_repeats, unnamed), unnamed[0]))
            return
        best = ranked[0]
        stand_ins = [other for other in ranked if other.words & {"id", "userid"} and other.rows - best.rows]
        if stand_ins:
            self._free = [profile for profile in self._free if profile not in (best, stand_ins[0])]
            self.definitions.append(
                f"customer=coalesce({sql_name(best.path)}, {sql_name(stand_ins[0].path)})"
            )
        else:
            self._take(
                "customer", max(ranked, key=lambda profile: profile.filled * _score(profile, _CUSTOMER))
            )

    def items(self) -> Profile | None:
        def merit(profile: Profile) -> tuple[bool, float, bool, bool, int]:
            is_common = profile.filled > _RARE
            score = _score(profile, _ITEMS) * is_common
            return _repeats(profile), score, profile.is_list, not profile.mostly(_WHOLE), profile.distinct

        best = max(self._names(), key=merit, default=None)
        if best:
            self._take("items", best)
        return best

    def _names(self) -> list[Profile]:
        return [profile for profile in self._free if not profile.mostly(_NO_NAME)]

    def _take(self, role: str, profile: Profile) -> None:
        self._free.remove(profile)
        self.settings[f"{role}_field"] = profile.path


def _score(profile: Profile, weights: Mapping[str, int]) -> int:
    own = [weights[word] for word in profile.words if word in weights]
    score = max([0, *own]) + min([0, *own]) * 2
    return score + bool(score > 0 and profile.words & _NAMING)


def _varies(profile: Profile) -> bool:
    return len(profile.values) < _ENOUGH or profile.distinct > 1


def _repeats(profile: Profile) -> bool:
    """Whether its values vary and recur, as those of customers and items do."""
    return len(profile.values) < _ENOUGH or 1 < profile.distinct < len(profile.values)
