"""The reference tables of the docs."""

from prometheus_client.metrics import MetricWrapperBase

from seqtide.cli.options import has_flag, spell_default, variable
from seqtide.settings import Group, flag
from seqtide.stream import metrics as exported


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
    sections = []
    for group in Group.__subclasses__():
        rows = [
            [
                f"`{flag(name) if has_flag(field) else variable(name)}`",
                f"`{default}`" if (default := spell_default(field)) else "",
                field.description,
            ]
            for name, field in group.model_fields.items()
            if name in group.__annotations__
        ]
        if rows:
            sections.append(f"## {group.__name__}\n\n{group.__doc__}\n\n")
            sections[-1] += _table(["setting", "default", "meaning"], rows)
    return "\n".join(sections)


def _table(titles, rows):
    lines = [titles, ["---"] * len(titles), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)
