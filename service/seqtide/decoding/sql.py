"""From the SQL that an operator writes to SQL that polars can run on columns of text.

A field has no fixed type: it is text in CSV, and in JSON may change from one message to the next. So that a record
means the same in any format and beside any neighbours, every field is given to polars as text, and is cast
wherever the expression uses it as a number or as a condition. `price > 10` becomes `CAST(price AS DOUBLE) > 10`.
"""

import re
from collections.abc import Iterator, Mapping
from typing import ClassVar

from sqlglot import exp
from sqlglot.dialects.postgres import Postgres
from sqlglot.errors import ParseError, SqlglotError

from seqtide.decoding.names import EXACT_FLOAT
from seqtide.decoding.paths import fold

Tree = exp.Expr

_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Pow, exp.Neg, exp.Ceil, exp.Floor)
_ORDERINGS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Is)
_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not, exp.Boolean, exp.RegexpLike, exp.RegexpILike)
_ALLOWED = (
    *(exp.Binary, exp.Unary, exp.In, exp.Between, exp.Func, exp.Column, exp.Identifier, exp.Var),
    *(exp.Literal, exp.Null, exp.Boolean, exp.Interval, exp.DataType, exp.DataTypeParam),
)
_OF_NUMBERS = {"abs", "ceiling", "div", "exp", "ln", "log", "log10", "log2", "mod", "pow", "power", "round"}
_OF_NUMBERS |= {"sign", "sqrt", "trunc"}
_GIVE_NUMBERS = _OF_NUMBERS | {"char_length", "date_part", "length", "octet_length", "strpos"}
_GIVE_TIMES = {"date", "date_trunc", "strptime", "timestamp", "to_timestamp", "try_strptime"}
_EXTREMES = ("greatest", "least")
_CHOICES = {"coalesce", "ifnull", "nullif", *_EXTREMES}
_is_changing = re.compile(r"(now|rand|random|today|current_\w+|localtime\w*|\w*uuid\w*)\(?", re.I).fullmatch
_is_numeral = re.compile(r"[+-]?\d*\.?\d+(?:[eE][+-]?\d+)?").fullmatch
_DATE_TIME = r"^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d(?:\.\d+)?).*$"


class _Parser(Postgres.parser_class):  # type: ignore[misc,valid-type]
    FUNCTIONS: ClassVar[dict[str, object]] = {}  # so that each function reaches polars as it was written


class _Generator(Postgres.generator_class):  # type: ignore[misc,valid-type]
    TRANSFORMS: ClassVar[dict[type, object]] = {
        kind: spelling
        for kind, spelling in Postgres.generator_class.TRANSFORMS.items()
        if kind is not exp.TryCast
    }

    def trycast_sql(self, cast: exp.TryCast) -> str:
        return f"TRY_CAST({self.sql(cast, 'this')} AS {self.sql(cast, 'to')})"


def spell(tree: Tree) -> str:
    return str(_Generator(dialect=Postgres(), comments=False).generate(tree))


def parse(sql: str, defined: Mapping[str, Tree]) -> Tree:
    """The tree of one expression, with the `defined` fields (by folded name) written out. Raises ValueError."""
    dialect = Postgres()
    try:
        trees = _Parser(dialect=dialect).parse_into(exp.Condition, dialect.tokenize(sql), sql)
    except ParseError as error:
        near = error.errors[0].get("highlight") if error.errors else None
        raise ValueError("it is not one SQL expression" + (f"; look at {near!r}" if near else "")) from None
    except (SqlglotError, RecursionError):
        raise ValueError("it is not one SQL expression; check its quotes and brackets") from None
    if len(trees) != 1 or trees[0] is None:
        raise ValueError("it is not one SQL expression")
    root = exp.Paren(this=trees[0])
    for node in root.walk():
        _admit(node)
    for node in [node for node in root.walk(prune=lambda inner: bool(_path(inner))) if _path(node)]:
        path = _path(node)
        node.replace(defined[fold(path)].copy() if fold(path) in defined else exp.column(path, quoted=True))
    return root


def _admit(node: Tree) -> None:
    """Raise ValueError unless `node` depends on the record alone. A subquery is how polars would read a file."""
    if isinstance(node, exp.Query):
        raise ValueError("an expression sees one record, and can hold no SELECT")
    if isinstance(node, exp.SubqueryPredicate):
        raise ValueError(
            "ANY, ALL and EXISTS are not supported; a condition on a list holds if any element meets it"
        )
    if isinstance(node, exp.JSONExtract | exp.JSONExtractScalar | exp.Bracket):
        raise ValueError("reach into objects and lists with a dotted path, such as products.sku")
    is_plain_call = not isinstance(node, exp.Anonymous) or node.name.isidentifier()
    if not (isinstance(node, _ALLOWED) and is_plain_call):
        raise ValueError(f"{spell(node)} is not supported")
    if isinstance(node, exp.Func) and _is_changing(_function(node) or node.sql_name()):
        raise ValueError(f"{spell(node)} would differ each time that a record is read")


def _path(node: Tree) -> str:
    """The dotted path that `node` spells, if it is one."""
    if isinstance(node, exp.Column):
        return ".".join(part.name for part in node.parts)
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier) and _path(node.this):
        return f"{_path(node.this)}.{node.expression.name}"
    return ""


def _function(node: Tree) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""


def fields(tree: Tree) -> list[str]:
    """The paths that `tree` reads."""
    return list(dict.fromkeys(column.name for column in tree.find_all(exp.Column, bfs=False)))


def column_name(path: str) -> str:
    """A name for the column of a field, in which polars can see no pattern or struct."""
    return "f" + path.encode(errors="surrogatepass").hex()


def bind_fields(tree: Tree) -> None:
    """Have `tree` read each field from its column, with empty text as null, as an empty cell is."""
    for column in list(tree.find_all(exp.Column)):
        arguments = [exp.column(column_name(column.name)), exp.Literal.string("")]
        column.replace(exp.Anonymous(this="nullif", expressions=arguments))


def add_casts(root: Tree, *, is_condition: bool) -> None:
    """Cast each piece of text in `root` to what its place asks for."""
    for case in list(root.find_all(exp.Case)):
        _spell_out(case)
    for node in reversed(list(root.walk())):
        if isinstance(node, _ARITHMETIC) or _function(node) in _OF_NUMBERS:
            for operand in list(node.iter_expressions()):
                _to_number(operand)
        elif isinstance(node, _ORDERINGS + _EQUALITIES) or _function(node) in (*_EXTREMES, "nullif"):
            _align(node)
        elif isinstance(node, exp.DPipe) or _function(node) in ("concat", "concat_ws"):
            for operand in list(node.iter_expressions()):
                _to_text(operand)
        elif isinstance(node, exp.Connector | exp.Not):
            for operand in list(node.iter_expressions()):
                _to_condition(operand)
        elif isinstance(node, exp.If):
            _to_condition(node.this)
        elif isinstance(node, exp.Cast) and _kind(node.this) == "text":
            _ease_cast(node)
    if is_condition:
        _to_condition(root.this)


def _spell_out(case: exp.Case) -> None:
    """Turn `CASE a WHEN 1` into `CASE WHEN a = 1`."""
    if subject := case.this:
        for branch in case.args["ifs"]:
            branch.set("this", exp.EQ(this=exp.paren(subject), expression=branch.this))
        case.set("this", None)


def _kind(node: Tree) -> str:
    """What `node` gives: text, number, condition, time or null."""
    node = node.unnest()
    if isinstance(node, exp.Null):
        return "null"
    if isinstance(node, _CONDITIONS) or _function(node) in ("starts_with", "ends_with", "regexp_like"):
        return "condition"
    if isinstance(node, exp.Cast):
        if node.to.is_type(*exp.DataType.TEXT_TYPES):
            return "text"
        if node.to.is_type("boolean"):
            return "condition"
        return "time" if node.to.is_type(*exp.DataType.TEMPORAL_TYPES) else "number"
    if isinstance(node, exp.Interval) or _function(node) in _GIVE_TIMES:
        return "time"
    if isinstance(node, _ARITHMETIC):
        return "time" if "time" in map(_kind, node.iter_expressions()) else "number"
    if node.is_number or isinstance(node, exp.Extract | exp.StrPosition) or _function(node) in _GIVE_NUMBERS:
        return "number"
    kinds = set(map(_kind, _outcomes(node))) - {"null"}
    return kinds.pop() if len(kinds) == 1 else "text"


def _outcomes(node: Tree) -> list[Tree]:
    """The expressions of which `node` gives one."""
    if isinstance(node, exp.Case):
        parts = [*node.args["ifs"], node.args.get("default")]
    elif isinstance(node, exp.If):
        parts = [node.args.get("true"), node.args.get("false")]
    else:
        parts = node.expressions if _function(node) in _CHOICES else []
    return [part for part in parts if part]


def _align(comparison: Tree) -> None:
    operands = list(comparison.iter_expressions())
    kinds = set(map(_kind, operands))
    numbers = [abs(operand.to_py()) for operand in operands if operand.is_number]
    is_ordering = isinstance(comparison, _ORDERINGS) or _function(comparison) in _EXTREMES
    orders_fields = is_ordering and all(map(_is_field, operands))
    if "null" in kinds and isinstance(comparison, exp.EQ | exp.NEQ):
        raise ValueError("nothing equals NULL; write IS NULL or IS NOT NULL")
    meets_empty_text = any(operand.is_string and not operand.name for operand in operands)
    for operand in operands:
        if "number" in kinds or orders_fields:
            _to_number(operand, "hugeint" if max(numbers, default=0) > EXACT_FLOAT else "double")
        elif "condition" in kinds:
            _to_condition(operand)
        elif meets_empty_text and _is_field(operand):  # Empty text is null, which would equal nothing.
            _wrap(operand, "coalesce(x, '')")


def _is_field(node: Tree) -> bool:
    """Whether `node` gives a field as it is, or one of several."""
    outcomes = _outcomes(node.unnest())
    return all(map(_is_field, outcomes)) if outcomes else isinstance(node.unnest(), exp.Column)


def _to_number(node: Tree, kind: str = "double") -> None:
    if node.is_string and not _is_numeral(node.name):
        raise ValueError(f"{spell(node)} is used as a number; a field name with a hyphen needs double quotes")
    if _kind(node) == "text":
        # To polars NaN is the largest number, and to a data frame that was saved as text it is a gap.
        _wrap(
            node,
            f"CAST(x AS {kind})"
            if kind != "double"
            else "nullif(CAST(x AS double), TRY_CAST('NaN' AS double))",
        )


def _to_text(node: Tree) -> None:
    if _kind(node) == "number":
        _wrap(node, r"regexp_replace(TRY_CAST(x AS text), '\.0$', '')")


def _to_condition(node: Tree) -> None:
    if _kind(node) == "text":
        _ease_cast(_wrap(node, "CAST(x AS boolean)"))
    elif _kind(node) == "number":
        _wrap(node, "((x) <> 0)")


def _ease_cast(cast: Tree) -> None:
    """Help a cast from text that polars does not have."""
    to, attempt = cast.args["to"], "TRY_" if isinstance(cast, exp.TryCast) else ""
    if to.is_type("boolean"):
        digit = "regexp_replace(regexp_replace(x, '(?i)^t(rue)?$', '1'), '(?i)^f(alse)?$', '0')"
        _wrap(cast.this, f"{attempt}CAST({digit} AS int)")
    elif to.is_type("date"):
        _wrap(cast.this, f"{attempt}strptime(left(x, 10), '%Y-%m-%d')")
    elif to.is_type("timestamp"):
        _wrap(
            cast.this,
            f"{attempt}strptime(regexp_replace(x, '{_DATE_TIME}', '\\1 \\2'), '%Y-%m-%d %H:%M:%S%.f')",
        )


def _wrap(node: Tree, template: str) -> Tree:
    """Put `template` in the place of `node`, with `node` for its x."""
    outer = parse(template, {}).this
    node.replace(outer)
    outer.find(exp.Column).replace(node)
    return outer  # type: ignore[no-any-return]


def soften_casts(root: Tree) -> list[Tree]:
    """Make each cast and strptime give null for what it cannot convert, so that one record does not fail a batch.

    Returns for each an expression that is true for the records on which it would have failed.
    """
    softened: list[Tree] = []
    for node in reversed(list(root.walk())):
        if type(node) is exp.Cast:
            softened.append(node.replace(exp.TryCast(**node.args)))
        elif _function(node) == "strptime" and node.expressions:
            node.set("this", "try_strptime")
            softened.append(node)
    pairs = ((cast.this if isinstance(cast, exp.Cast) else cast.expressions[0], cast) for cast in softened)
    return [exp.and_(_is_null(source).not_(), _is_null(cast), *_guards(cast)) for source, cast in pairs]


def _is_null(node: Tree) -> Tree:
    return exp.paren(node).is_(exp.null())


def _guards(node: Tree) -> Iterator[Tree]:
    """The conditions under which SQL, read from left to right, gets as far as `node`."""
    while parent := node.parent:
        if isinstance(parent, exp.If) and node.arg_key != "this":
            yield _is(parent.this, True) if node.arg_key == "true" else _is(parent.this, True).not_()
        elif isinstance(parent, exp.Case):
            earlier = parent.args["ifs"][: node.index]
            yield from (_is(branch.this, True).not_() for branch in earlier)
        elif isinstance(parent, exp.And | exp.Or) and node.arg_key == "expression":
            yield _is(parent.this, isinstance(parent, exp.Or)).not_()
        node = parent


def _is(condition: Tree, truth: bool) -> Tree:
    """Like `condition IS truth`: never null."""
    equal = exp.EQ(this=exp.paren(condition), expression=exp.Boolean(this=truth))
    return exp.Anonymous(this="coalesce", expressions=[equal, exp.false()])
