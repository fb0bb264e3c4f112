"""Checking one equation, or every marked equation of a manuscript."""

from os import PathLike
from pathlib import Path

from asymptote.algebra.regimes import Regime
from asymptote.checking.contents import Contents
from asymptote.checking.latex.files import source_of
from asymptote.checking.latex.manuscript import Manuscript
from asymptote.checking.settings import Settings
from asymptote.checking.surveys import Survey, survey_of
from asymptote.checking.verdicts import Verdict
from asymptote.errors import NotationError


class UnmarkedError(NotationError):
    """A manuscript has no marks. The message is its survey."""

    def __init__(self, survey: Survey) -> None:
        super().__init__(survey)
        self.survey = survey


def contents_of(path: Path) -> Contents:
    try:
        source = source_of(path)
    except OSError as error:
        raise NotationError(f"Cannot open {path}: {error.strerror}.") from None
    contents = Contents()
    for marked in Manuscript(source, path).marked():
        contents.add(marked)
    if not contents.entries:
        raise UnmarkedError(survey_of(path))
    return contents


def check_file(path: str | PathLike[str]) -> list[Verdict]:
    r"""The verdict on each equation that a comment `% asymptote check` marks.

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     paper = Path(folder, "paper.tex")
    ...     _ = paper.write_text("% asymptote check iid\n$E(U_r) = 0$")
    ...     [(verdict.line, verdict.status) for verdict in check_file(paper)]
    [(2, 'holds')]
    """
    return list(contents_of(Path(path)).verdicts())


def check(
    latex: str,
    words: str = "",
    *,
    iid: bool = False,
    correct: bool = False,
    centred: bool = False,
    canonical: bool = False,
    dim: int | None = None,
    regime: Regime | str | None = None,
    notation: str | None = None,
    model: str | None = None,
    definitions: str = "",
) -> Verdict:
    r"""The verdict on one equation, or one chain of them, in LaTeX.

    words: any of those that can follow `% asymptote check`, such as "iid, 0 < delta < 1".
    definitions: macros, `% asymptote let` lines, and equations that define symbols, as in r"T =
    \nu_{r,s} i^{rs}".

    >>> claim = r"E\{\ell(\hat\theta) - \ell(\theta_0)\} = d/2 + O(n^{-1})"
    >>> check(claim, "iid, correct").status, check(claim, "iid").status
    ('holds', 'false')
    """
    if not all(isinstance(text, str) for text in (latex, words, definitions)):
        raise NotationError("check takes LaTeX as a string. For a manuscript, use check_file.")
    flags = {"iid": iid, "correct": correct, "centred": centred, "canonical": canonical}
    values = {"d": dim, "notation": notation, "model": model}
    given = [words, *(name for name, wanted in flags.items() if wanted)]
    given += [f"{name} = {value}" for name, value in values.items() if value is not None]
    contents = Contents()
    if isinstance(regime, Regime):
        contents.settings = Settings(delta=regime.delta, gamma=regime.gamma)
    elif regime is not None:
        given.append(str(regime))
    contents.settings = contents.settings.with_words(", ".join(given))
    preamble = Manuscript(definitions, Path("<definitions>"))
    for marked in preamble.marked_or_whole("define"):
        contents.add(marked)
    for marked in Manuscript(latex, Path("<claim>"), preamble.macros).marked_or_whole("check"):
        contents.add(marked)
    verdicts = list(contents.verdicts())
    for verdict in verdicts:
        if verdict.error:
            raise verdict.error
    if len(verdicts) != 1:
        raise NotationError(
            f"check takes one equation or one chain of them, but this has {len(verdicts)}. "
            "For several, use check_file."
        )
    return verdicts[0]
