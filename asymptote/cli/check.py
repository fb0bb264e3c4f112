"""asymptote check: verdicts on the marked equations of a manuscript."""

import json
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def check(
    files: Annotated[
        list[Path], typer.Argument(help="LaTeX, Sweave or Markdown files.", metavar="FILE...")
    ],
    format: Annotated[
        ReportFormat, typer.Option(help="How to print the verdicts.")
    ] = ReportFormat.TEXT,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="The most cores to use. By default, all.")
    ] = None,
) -> None:
    """Check the equations that a comment `% asymptote check` marks, or survey a file with none.

    The exit status is 0 if all is as claimed or expected, 1 if not, and 2 if something could not
    be read or is ambiguous.
    """
    from asymptote.checking.checks import UnmarkedError, contents_of
    from asymptote.checking.sharing import reports_on
    from asymptote.checking.verdicts import Verdict

    manuscripts, surveys, reports = [], [], []
    for file in files:
        try:
            manuscripts.append(contents_of(file))
        except UnmarkedError as error:
            surveys.append(error.survey)
    is_text = format is ReportFormat.TEXT
    for survey in surveys * is_text:
        print(survey, end="\n\n")
    for manuscript in manuscripts:
        for report in reports_on(manuscript, str if is_text else Verdict.as_dict, jobs):
            reports.append(report)
            if is_text:
                print(report.shown, end="\n" if report.status == "holds" else "\n\n", flush=True)
    statuses = Counter(report.status for report in reports)
    surprises = sum(report.status != report.expected for report in reports)
    if not is_text:
        records = [x.as_dict() for x in surveys] + [x.shown for x in reports]
        print(json.dumps(records, indent=2, ensure_ascii=False))
    elif reports:
        counts = ", ".join(f"{status}: {count}" for status, count in statuses.items())
        print(f"{len(reports)} checked ({counts}); {surprises} not as claimed or expected.")
    is_open = surveys or statuses["unreadable"] or statuses["ambiguous"]
    raise typer.Exit(2 if is_open else min(surprises, 1))
