"""The reference tables of the docs."""

from prometheus_client.metrics import MetricWrapperBase

from seqtide.cli.options import has_flag, spell_default, variable
from seqtide.settings import Group, flag
from seqtide.stream import metrics as exported

_READING_ORDER = [
    *("Fields", "Windows", "Listing", "Limits", "Query", "Queries"),
    *("Timing", "Cluster", "Registry", "Service", "Segments", "Engine", "Spreading"),
    *("Selection", "Reconcile", "Apriori", "Candidates"),
]


def metrics():
    rows = []
    for metric in vars(exported).values():
        if isinstance(metric, MetricWrapperBase):
            (family,) = metric.describe()
            name = family.name + "_total" * (family.type == "counter")
            rows.append([f"`{name}`", family.type, _labels(metric), family.documentation])
    return _table(["metric", "type", "labels", "meaning"], rows)


def _labels(metric):
    """Each label, with the values that are known from the start."""
    samples = [sample for family in metric.collect() for sample in family.samples]
    known = {name: dict.fromkeys(s.labels[name] for s in samples) for name in metric._labelnames}
    return "; ".join(f"`{name}`" + f": {', '.join(values)}" * bool(values) for name, values in known.items())


def settings():
    """A section for each group that has settings of its own. A group that `_READING_ORDER` lacks is an error."""
    groups = [group for group in set(_groups(Group)) if _own_fields(group)]
    sections = []
    for group in sorted(groups, key=lambda group: _READING_ORDER.index(group.__name__)):
        rows = [
            [
                f"`{flag(name) if has_flag(field) else variable(name)}`",
                f"`{default}`" if (default := spell_default(field)) else "",
                field.description,
            ]
            for name, field in _own_fields(group).items()
        ]
        sections.append(f"## {group.__name__}\n\n{group.__doc__}\n\n")
        sections[-1] += _table(["setting", "default", "meaning"], rows)
    return "\n".join(sections)


def _groups(base):
    for group in base.__subclasses__():
        if group.__module__.startswith("seqtide.settings"):
            yield group
            yield from _groups(group)


def _own_fields(group):
    return {name: field for name, field in group.model_fields.items() if name in group.__annotations__}


def _table(titles, rows):
    lines = [titles, ["---"] * len(titles), *rows]
    return "".join(f"| {' | '.join(map(_cell, line))} |\n" for line in lines)


def _cell(text):
    return " ".join(text.split()).replace("|", r"\|")
