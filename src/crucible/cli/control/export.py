"""crucible export"""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, BinaryIO
from uuid import uuid4

import typer

from crucible.cli.control.evidence import Step
from crucible.cli.control.session import RunId, Server, command
from crucible.cli.report_words import plural
from crucible.model.errors import CrucibleError, InvalidArgumentError, require

app = typer.Typer()

STDOUT = (Path("-"), Path("/dev/stdout"))


class Table(StrEnum):
    OBSERVATIONS = "observations"
    COMPARISONS = "comparisons"
    GAPS = "gaps"
    HISTOGRAMS = "histograms"


class Format(StrEnum):
    PARQUET = "parquet"
    ARROW = "arrow"
    ARROW_STREAM = "arrows"
    CSV = "csv"
    HLOG = "hlog"


EXTENSIONS = {f".{each}": each for each in Format} | {
    ".pq": Format.PARQUET,
    ".feather": Format.ARROW,
    ".ipc": Format.ARROW,
}


@command(app, "export")
def export(
    run: RunId = "",
    *,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write, or - for stdout.")],
    table: Annotated[Table | None, typer.Option(case_sensitive=False, help="Observations by default.")] = None,
    chosen_format: Annotated[
        Format | None,
        typer.Option("--format", case_sensitive=False, help="By default from the extension. arrows is an IPC stream."),
    ] = None,
    step: Step = None,
    session: Server,
) -> None:
    """Write a run's evidence as Parquet, Arrow IPC or CSV, or its latency as an HdrHistogram log."""
    table, form = settle(table, chosen_format or EXTENSIONS.get(output.suffix.lower()))
    require(step is None or form is Format.HLOG, "--step is for --table histograms")
    if output in STDOUT:
        require(not session.as_json, "--json needs a file, since the export itself would go to stdout")
        require(form in (Format.CSV, Format.HLOG) or not sys.stdout.isatty(), f"{form} is not fit for a terminal")
    client, rows = session.client, 0
    with whole_file(output) as sink:
        if form is Format.HLOG:
            with closing(client.export_histograms(run_uuid=run, step_s=step)) as parts:
                for part in parts:
                    sink.write(part.log.encode())
        else:
            from crucible.cli.control.formats import write_batches

            with progress_bar(sys.stderr.isatty() and not sink.isatty()) as progress:
                rows = write_batches(client.export(run_uuid=run, table=table, progress=progress), sink, form)
    if session.as_json:
        counted = {} if form is Format.HLOG else {"rows": str(rows)}
        print(json.dumps({"file": str(output), "table": table, "format": form, **counted}, indent=2), flush=True)
    elif output not in STDOUT:
        session.show(f"Wrote {table if form is Format.HLOG else plural(rows, table.removesuffix('s'))} to {output}.")


def settle(table: Table | None, form: Format | None) -> tuple[Table, Format]:
    table = table or (Table.HISTOGRAMS if form is Format.HLOG else Table.OBSERVATIONS)
    form = form or (Format.HLOG if table is Table.HISTOGRAMS else None)
    if form is None:
        raise InvalidArgumentError(f"give --format, or end the file's name in one of {', '.join(EXTENSIONS)}")
    require((table is Table.HISTOGRAMS) == (form is Format.HLOG), f"{table} cannot be written as {form}")
    return table, form


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file gets its name only once it is complete. A pipe or a device is written as it goes."""
    if path in STDOUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    is_special = path.exists() and not path.is_file()
    final = path.resolve()
    draft = path if is_special else final.with_name(f".crucible-{uuid4().hex[:8]}.partial")
    try:
        with draft.open("wb") as file:
            yield file
        if not is_special:
            draft.replace(final)
    except OSError as error:
        raise CrucibleError(f"{path} cannot be written: {error.strerror or error}") from None
    finally:
        if not is_special and draft.exists():
            draft.unlink()


@contextmanager
def progress_bar(is_shown: bool) -> Iterator[Callable[[int, int], object] | None]:
    if not is_shown:
        yield None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Exporting", total=None)
        yield lambda rows, total: bar.update(task, completed=rows, total=total)
