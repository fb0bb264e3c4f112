"""The `asymptote` command. Each command imports the engine itself, so that --help is quick."""

import gc
import sys
from typing import Annotated

import typer

from asymptote.cli.check import check
from asymptote.cli.derive import derive
from asymptote.errors import AsymptoteError
from asymptote.limits import rare_collections

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)
app.command()(derive)
app.command()(check)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("asymptote"))
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """A symbolic engine for likelihood asymptotics."""


def main() -> None:
    # No command draws, but igraph would import matplotlib if it could.
    sys.modules.setdefault("matplotlib", None)  # type: ignore[arg-type]
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        with rare_collections():
            try:
                app()
            finally:
                gc.freeze()  # a collection as the process ends would only cost time
    except AsymptoteError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
