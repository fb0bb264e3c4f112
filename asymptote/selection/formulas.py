"""From a formula such as `y ~ a * b + log(c)` to a response, a design matrix and an offset.

Formulaic does the algebra of terms and codes the factors. It sees a stand-in name for each term,
and never the user's own text, which it would run as Python.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, TypeGuard

import numpy as np
import pandas as pd
from formulaic import SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import ASTNode, Token

from asymptote.errors import DataError, FormulaError, LimitError
from asymptote.models.backends.arithmetic import Array
from asymptote.selection.rows import listing, require_finite
from asymptote.selection.transforms import Transform, Values

MAX_TERMS = 100_000
MAX_DESIGN_ENTRIES = 10**9
# A fit takes the cube of this in time, and a factor is coded by a square matrix.
MAX_DESIGN_COLUMNS = 5_000

_PARSER = DefaultFormulaParser(feature_flags=set())
_STAND_IN = re.compile(r"stand_in_(\d+)_")
_POWER = r"(\*\*|\^)"
_POWER_OF_ONE_TERM = re.compile(rf"({_STAND_IN.pattern}) {_POWER}")
_ODD_EXPONENT = re.compile(rf"{_POWER}(?! [1-9]\d?( |$)(?!{_POWER}))")


@dataclass(frozen=True)
class RegressionData:
    """A regression's numbers. A binomial response may have two columns: successes, failures.

    Each column has one of the `names`, such as a[T.x]:b, and belongs to one of the `terms`, a:b.
    """

    response: Array
    columns: Sequence[Array]
    names: list[str]
    terms: list[str]
    offset: Array

    @cached_property
    def matrix(self) -> Array:
        return np.asarray(self.columns).reshape(-1, len(self.offset)).T


class Formula:
    """A parsed formula. `columns` are the data's, for which a `.` stands."""

    def __init__(self, text: str, columns: Iterable[object]) -> None:
        self.text = text
        self._transforms: dict[tuple[str, ...], tuple[str, Transform]] = {}
        try:
            self.response, terms = self._parse(list(tokenize(text)), columns)
        except (FormulaicError, RecursionError) as error:
            reason = self._restored(str(error).splitlines()[0])
            raise FormulaError(f"The formula {text!r} cannot be read: {reason}") from None
        by_stand_in = dict(self._transforms.values())
        self._used = {
            factor.expr: by_stand_in[factor.expr]
            for term in terms
            for factor in term.factors
            if factor.expr in by_stand_in
        }
        self._offsets = [name for name, x in by_stand_in.items() if x.is_offset]
        self._terms = [term for term in terms if str(term) not in self._offsets]
        is_crossed = any(x.expr in self._offsets for term in self._terms for x in term.factors)
        if is_crossed or not self._used.keys() >= {*self._offsets}:
            raise FormulaError(f"In {text!r}, an offset must stand by itself, after a plus sign.")
        if any(x.key == self.response.key for x in self._used.values()):
            raise FormulaError(f"In {text!r}, the response is also a term on the right.")

    @property
    def columns(self) -> list[str]:
        """The columns of the data that the formula reads."""
        return [name for x in (self.response, *self._used.values()) for name in x.columns]

    @property
    def has_offset(self) -> bool:
        return bool(self._offsets)

    def keep_next_bases(self) -> None:
        """Let the next data fix each centre, scale and knot, so coefficients keep a meaning."""
        for transform in self.response, *self._used.values():
            transform.states = {}

    def _parse(self, tokens: list[Token], columns: Iterable[object]) -> tuple[Transform, list[Any]]:
        tilde = next((k for k, x in enumerate(tokens) if _is_tilde(x)), 0)
        if not 0 < tilde < len(tokens) - 1 or not any(map(_is_term, tokens[:tilde])):
            raise FormulaError(
                f'A formula is one response, ~, and then terms, as in "y ~ a + b" or "y ~ 1"; '
                f"not {self.text!r}."
            )
        response = _transform(tokens[0]) if tilde == 1 else self._ratio(tokens[:tilde])
        others = [x for x in columns if x not in response.columns]
        # The tokenizer joins neighbouring operators, as in "y ~ -1 + a".
        words = [tokens[tilde].token[1:], *(self._word(x, others) for x in tokens[tilde + 1 :])]
        plain = " ".join(words)
        if single := _POWER_OF_ONE_TERM.search(plain):
            term = self._restored(single[1])
            raise FormulaError(
                f"In {self.text!r}, a power crosses terms, and would leave {term} as it is. For "
                f"its square, write I({term}**2)."
            )
        if _ODD_EXPONENT.search(plain):
            raise FormulaError(f"In {self.text!r}, a power must be a whole number from 1 to 99.")
        if _term_bound(_PARSER.get_ast(plain)) > MAX_TERMS:
            raise LimitError(f"{self.text!r} would expand to more than {MAX_TERMS:,} terms.")
        return response, list(SimpleFormula(_PARSER.get_terms(plain).root))

    def _ratio(self, tokens: list[Token]) -> Transform:
        """A response such as `successes / trials`. Other operators mean several responses to
        some readers of formulas, and arithmetic to others."""
        if len(tokens) == 3 and tokens[1].token == "/" and all(map(_is_term, tokens[::2])):
            above, below = (f"`{x.token}`" if _is_backticked(x) else x.token for x in tokens[::2])
            return Transform(f"{above}/{below}")
        raise FormulaError(
            f"A formula has one response, and {self.text!r} has operators before its ~. For "
            "arithmetic, put the response within I(...)."
        )

    def _word(self, token: Token, others: Sequence[Any]) -> str:
        if token.token == "." and not _is_backticked(token):
            if unnamed := [x for x in others if not isinstance(x, str)]:
                raise DataError(f"A . needs columns named by text. Rename {listing(unnamed)}.")
            names = [self._stand_in(Transform(name, is_column=True)) for name in others]
            return f"({' + '.join(names) or 1})"
        if _is_term(token):
            return self._stand_in(_transform(token))
        if token.token == "in":
            return "%in%"
        if not re.fullmatch(r"[-+*/:^()\d. ]+", token.token):
            raise FormulaError(f"In {self.text!r}, {token.token} is not an operator of formulas.")
        return str(token.token)

    def _stand_in(self, transform: Transform) -> str:
        entry = f"stand_in_{len(self._transforms)}_", transform
        return self._transforms.setdefault(transform.key, entry)[0]

    def _restored(self, text: str) -> str:
        transforms = [transform for _, transform in self._transforms.values()]
        return _STAND_IN.sub(lambda match: transforms[int(match[1])].text, text)

    def design(self, data: pd.DataFrame, *, is_binary: bool = False) -> RegressionData:
        """If the response `is_binary`, it may be a factor, whose second level is a success."""
        values = {name: transform(data) for name, transform in self._used.items()}
        offset = np.zeros(len(data))
        for name in self._offsets:
            if values[name].ndim > 1:
                raise FormulaError(f"In {self.text!r}, an offset must be one column.")
            offset += values.pop(name)
        width = sum(prod(_width(values.get(x.expr)) for x in term.factors) for term in self._terms)
        if width > MAX_DESIGN_COLUMNS or width * len(data) > MAX_DESIGN_ENTRIES:
            raise LimitError(
                f"The design of {self.text!r} has about {width:,} columns and {len(data):,} rows, "
                f"past the limit of {MAX_DESIGN_COLUMNS:,} columns or {MAX_DESIGN_ENTRIES:,} "
                "entries. Is a column that names the rows among its terms?"
            )
        columns, names = self._columns(values, data)
        terms = [":".join(x[0] for x in _STAND_IN.finditer(name)) or name for name in names]
        names, terms = ([*map(self._restored, x)] for x in (names, terms))
        return RegressionData(self._response(data, is_binary), columns, names, terms, offset)

    def matrix_with(self, data: pd.DataFrame, changed: pd.DataFrame) -> Array:
        """The design, with some columns `changed` wherever they enter as a polynomial."""
        other = data.copy()
        for name, column in changed.items():
            other[name] = column.to_numpy()
        values = {name: x(other if x.is_polynomial else data) for name, x in self._used.items()}
        return np.asarray(self._columns(values, data)[0]).T

    def _columns(self, values: dict[str, Values], data: pd.DataFrame) -> tuple[Any, list[str]]:
        plain = {name: x for name, x in values.items() if not _is_factor(x) and x.ndim == 1}
        plain["1"] = np.ones(len(data))
        names = list(map(str, self._terms))
        if plain.keys() >= {*names}:
            # With nothing to code or cross, formulaic would only copy each column several times.
            return [plain[x] for x in names], ["Intercept" if x == "1" else x for x in names]
        try:
            built = SimpleFormula(self._terms).get_model_matrix(
                data[[]], context=values, output="numpy", na_action="ignore"
            )
        except (FormulaicError, ValueError, TypeError) as error:
            raise FormulaError(f"{self.text!r} gives no design matrix: {error}") from None
        matrix = np.asarray(built, dtype=float)
        require_finite(matrix, f"The design of {self.text!r}", data.index)
        return matrix.T, list(built.model_spec.column_names)

    def _response(self, data: pd.DataFrame, is_binary: bool) -> Array:
        values, text = self.response(data), self.response.text
        if values.shape[1:] not in ([(), (2,)] if is_binary else [()]):
            raise DataError(
                f'The response {text} must be one column; or with family="binomial", two.'
            )
        if not _is_factor(values):
            return values
        levels = values.cat.categories
        if not is_binary or len(levels) != 2:
            raise DataError(
                f'The response {text} must be numbers, or with family="binomial" have two levels. '
                f"Its levels are {listing(levels)}."
            )
        return np.asarray(values.cat.codes, dtype=float)


def _is_factor(values: Values) -> TypeGuard[pd.Series]:
    return isinstance(values, pd.Series)


def _is_backticked(token: Token) -> bool:
    return bool(token.source[token.source_start] == "`")


def _is_tilde(token: Token) -> bool:
    return token.kind is Token.Kind.OPERATOR and token.token.startswith("~")


def _is_term(token: Token) -> bool:
    return token.kind in (Token.Kind.NAME, Token.Kind.PYTHON)


def _transform(token: Token) -> Transform:
    return Transform(token.token, is_column=token.kind is Token.Kind.NAME)


def _width(values: Values | None) -> int:
    """At least as many as the columns that code the values. None stands for a constant."""
    if values is None:
        return 1
    return len(values.cat.categories) if _is_factor(values) else prod(values.shape[1:])


def _term_bound(node: ASTNode | Token | None) -> float:
    """A bound on the products that formulaic forms while it expands a formula."""
    total = 0.0
    # A long sum leans left, and would exhaust the stack.
    while isinstance(node, ASTNode) and node.operator.symbol in "+-":
        node, *rest = node.args
        total += sum(map(_term_bound, rest))
    if not isinstance(node, ASTNode):
        return total + 1
    left, right = (min(_term_bound(x), MAX_TERMS + 1) for x in node.args)
    if node.operator.symbol in ("**", "^"):
        return total + float(max(left, 2) ** min(int(str(node.args[1])), 20))
    return total + left * right + (0 if node.operator.symbol == ":" else left + right)
