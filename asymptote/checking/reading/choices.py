"""The questions that a claim leaves open, and the answers that one reading of it gives."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TypeAlias

Picks: TypeAlias = Mapping[Hashable, int]


class Doubt(Enum):
    """What is in doubt, which decides what settles it."""

    SYMBOL = "a `let` line says what the symbol means"
    TYPING = "a `read` mark says it"
    EXISTENCE = "the claim says only that some answer makes it true"
    SHAPE = "the first answer under which the shapes fit is the one meant"


@dataclass(frozen=True)
class Question:
    """The verdicts under the first `usual` answers must agree.

    The other answers are tried only for a claim that fails, lest a true one be called false.
    """

    subject: str
    answers: tuple[str, ...]
    usual: int = 1
    doubt: Doubt = Doubt.TYPING

    def sentence(self, answer: int) -> str:
        """What follows `read` in the mark that gives this answer."""
        return f"{self.subject} {'is ' * (self.doubt is Doubt.SYMBOL)}{self.answers[answer]}"

    def settled_by(self, readings: Sequence[str]) -> int | None:
        known = {"".join(self.sentence(k).split()): k for k in range(len(self.answers))}
        given = ("".join(x.split()) for x in readings)
        return next((known[x] for x in given if x in known), None)


@dataclass
class Choices:
    """A question that has no pick gets its first answer."""

    picks: Picks = field(default_factory=dict)
    asked: dict[Hashable, Question] = field(default_factory=dict)

    def pick(self, key: Hashable, question: Question) -> int:
        self.asked.setdefault(key, question)
        return min(self.picks.get(key, 0), len(question.answers) - 1)
