"""Names of many symbols, such as \\text{total bias}, which are matched as they stand."""

from collections.abc import Collection

from asymptote.checking.latex.tokens import Tokens, written
from asymptote.checking.latex.typography import usual

# It marks a phrase among the words. No formula has it.
_PHRASE = "“"


def phrase_of(tokens: Tokens) -> str:
    """A name of many symbols, such as "total τ-bias", by all that shows of it."""
    return _PHRASE + "".join(usual(x.text) for x in tokens if x.text not in "{}")


def with_phrases(tokens: Tokens, words: Collection[str]) -> Tokens:
    """With one token for each phrase among the words, the longest first."""
    for phrase in sorted((x for x in words if x.startswith(_PHRASE)), key=len, reverse=True):
        start = 0
        while start < len(tokens):
            if length := _length_of(phrase, tokens[start:]):
                run = tokens[start : start + length]
                one = run[0]._replace(text=phrase, dress=written(run))
                tokens = (*tokens[:start], one, *tokens[start + length :])
            start += 1
    return tokens


def _length_of(phrase: str, tokens: Tokens) -> int:
    """How many tokens spell the phrase, with their braces closed; 0 if it does not begin here."""
    text, depth = _PHRASE, 0
    for count, token in enumerate(tokens, 1):
        depth += token.braces
        text += usual(token.text) * (token.text not in "{}")
        if depth < 0 or not phrase.startswith(text):
            break
        if text == phrase and not depth:
            is_argument = tokens[0].text == "{" and not tokens[0].dress
            return 0 if is_argument else count
    return 0
