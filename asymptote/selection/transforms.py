"""The value of one term of a formula, such as `log(x)` or `I(a * b)`.

Formulaic would hand such a term to `eval`. Here its syntax tree is walked instead, and only
columns, constants, and the operators and functions of `term_functions` have a meaning.
"""

import ast
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from asymptote.errors import DataError, FormulaError
from asymptote.models.backends.arithmetic import Array
from asymptote.selection.rows import listing, require_finite
from asymptote.selection.term_functions import ADAPTED_TO_DATA, FUNCTIONS, OPERATORS

# A factor, as a categorical Series; or finite floats, with a column or several.
Values: TypeAlias = pd.Series | Array
_Meaning: TypeAlias = Callable[[pd.DataFrame], Any]

_STRING_OR_BACKTICKS = re.compile(r""""[^"]*"|'[^']*'|`([^`]*)`""")
_MOST_NUMERALS = 10


class Transform:
    """A column, or a function of columns, as a formula writes it.

    Transforms that differ only in their spacing have the same `key`. If `states` is a dict, it
    keeps the centres, scales and knots of the first data, which then serve for any others.
    """

    def __init__(self, text: str, *, is_column: bool = False) -> None:
        self.text = text
        self.columns: list[str] = []
        self.states: dict[str, dict[str, Any]] | None = None
        self._source = f"Q({text!r})" if is_column else _without_backticks(text.strip())
        try:
            tree = ast.parse(self._source, mode="eval").body
            self._value = self._meaning(tree)
        except (SyntaxError, RecursionError, MemoryError):
            raise FormulaError(
                f"The term {text} cannot be read. Check its brackets, and put any awkward name "
                "of a column in backticks."
            ) from None
        self.key = (ast.dump(tree), *self.columns)
        self.is_offset = isinstance(tree, ast.Call) and _name(tree) == "offset"
        self.is_polynomial = _is_polynomial(tree)

    def __call__(self, data: pd.DataFrame) -> Values:
        try:
            with np.errstate(all="ignore"):
                values = self._value(data)
            is_labels = isinstance(values, pd.Series) and values.dtype.kind == "O"
            values = values if is_labels else np.asarray(values, dtype=float)
        except (ValueError, TypeError, LookupError, ArithmeticError, RuntimeError) as error:
            raise FormulaError(f"The term {self.text} cannot be computed: {error}") from None
        if values.shape[:1] != (len(data),):
            raise FormulaError(f"The term {self.text} does not have a value for each row.")
        if is_labels:
            return self._as_factor(values).set_axis(data.index)
        require_finite(values, self.text, data.index)
        return values

    def _as_factor(self, labels: pd.Series) -> pd.Series:
        """One stray word turns a file's column of numbers into text, which is no factor."""
        if labels.dtype != "category":
            levels = pd.Series(labels.unique())
            is_numeral = pd.to_numeric(levels, errors="coerce").notna()
            if is_numeral.sum() > max(_MOST_NUMERALS, len(levels) / 2):
                words = "" if is_numeral.all() else f", and also {listing(levels[~is_numeral])}"
                raise DataError(
                    f"{self.text} holds numbers as text{words}. Convert it by pandas.to_numeric, "
                    "or write it within C() if it is a factor."
                )
        return labels.astype("category")

    def _meaning(self, node: ast.expr) -> _Meaning:
        match node:
            case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(name))], keywords=[]):
                return self._column(name)
            case ast.Name() | ast.Attribute():
                # The source keeps a name such as Sepal.Length whole, and its µ from becoming μ.
                return self._column(str(ast.get_source_segment(self._source, node)))
            case ast.Constant(value=int() | float() | str() as constant):
                return lambda data: constant
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return self._applied(lambda *values: list(values), items)
            case ast.BinOp(op=ast.BitXor()):
                raise FormulaError(f"In the term {self.text}, write a power as **, not ^.")
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in OPERATORS
            ):
                return self._applied(OPERATORS[type(op)], [left, right])
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return self._applied(OPERATORS[type(op)], [operand])
            case ast.Compare() | ast.BoolOp():
                raise FormulaError(
                    f"In the term {self.text}, write each comparison in its own brackets, and "
                    "join them by & or |, as in (a > 1) & (a < 2)."
                )
            case ast.Call() if _name(node) in ADAPTED_TO_DATA:
                return self._applied(partial(self._adapted, node), node.args, node.keywords)
            case ast.Call() if _name(node) in FUNCTIONS:
                return self._applied(FUNCTIONS[_name(node)], node.args, node.keywords)
            case ast.Call():
                raise FormulaError(
                    f"In the term {self.text}, {ast.unparse(node.func)} is not a transform that "
                    f"formulas may use: {', '.join(sorted(FUNCTIONS))}. Make it a column."
                )
        raise FormulaError(
            f"In the term {self.text}, {ast.unparse(node)} is not allowed: a formula holds only "
            "columns, constants, operators and named transforms. Make it a column."
        )

    def _adapted(self, call: ast.Call, /, *arguments: Any, **options: Any) -> Any:
        state = {} if self.states is None else self.states.setdefault(ast.dump(call), {})
        return FUNCTIONS[_name(call)](*arguments, _state=state, **options)

    def _column(self, name: str) -> _Meaning:
        self.columns.append(name)
        return lambda data: data[name]

    def _applied(
        self,
        function: Callable[..., Any],
        arguments: Sequence[ast.expr],
        keywords: Sequence[ast.keyword] = (),
    ) -> _Meaning:
        parts = [self._meaning(x) for x in arguments]
        options = {str(x.arg): self._meaning(x.value) for x in keywords}
        return lambda data: function(
            *(part(data) for part in parts), **{key: x(data) for key, x in options.items()}
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Its meaning is a closure, which is built again."""
        return Transform, (self._source,), {"text": self.text, "states": self.states}


def _is_polynomial(node: ast.expr) -> bool:
    match node:
        case ast.Name() | ast.Attribute() | ast.Constant() | ast.Call(func=ast.Name(id="Q")):
            return True
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult(), right):
            return _is_polynomial(left) and _is_polynomial(right)
        case ast.BinOp(base, ast.Pow(), ast.Constant(value=int() | float() as degree)):
            return degree % 1 == 0 and _is_polynomial(base)
        case ast.Call(args=[base, power]) if _name(node) == "power":
            return _is_polynomial(ast.BinOp(base, ast.Pow(), power))
        case (
            ast.BinOp(inner, ast.Div(), ast.Constant())
            | ast.UnaryOp(ast.USub(), inner)
            | ast.Call(func=ast.Name(id="I"), args=[inner])
        ):
            return _is_polynomial(inner)
    return False


def _without_backticks(text: str) -> str:
    return _STRING_OR_BACKTICKS.sub(lambda x: x[0] if x[1] is None else f"Q({x[1]!r})", text)


def _name(call: ast.Call) -> str:
    return ast.unparse(call.func).removeprefix("np.")
