import contextlib
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from gravimeter.commands import options

LONG = 20 << 20  # bytes; a smaller replay shows no progress

log = logging.getLogger(__name__)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.as_json
@click.option("--out", metavar="FILE", help="Write a row for each group, as CSV.")
@click.option("--occupations", metavar="FILE", help="Write a row for each occupation, as CSV.")
@click.option(
    "--drops", metavar="FILE", help="Write each drop with its corrections and verdict, as CSV."
)
@click.option("--report", metavar="FILE", help="Write a report, as one HTML page.")
@click.option(
    "--compare", is_flag=True, help="Show all methods, and the vendor's verdicts, side by side."
)
@options.config
@options.settings("rejection", "grouping", "input", "station", "campaign")
def replay(
    files: Sequence[str],
    as_json: bool,
    out: str | None,
    occupations: str | None,
    drops: str | None,
    report: str | None,
    compare: bool,
    **values: Any,
) -> None:
    """Reduce recorded drops to a value for each occupation.

    FILE is a Micro-g drop file or a folder of them, an AQG dataset, any delimited table, a capture
    of the link, or the service's store. It may be gzipped, and - is standard input.

    \b
    Examples:
      gravimeter replay station.drop.txt --out groups.csv --report report.html
      gravimeter replay drops.sqlite --occupation Changping --start 2024-03-05
    """
    from gravimeter.commands.outputs import written
    from gravimeter.readers.inputs import expand, files_of
    from gravimeter.recorded.comparison import Comparer
    from gravimeter.recorded.replay import run
    from gravimeter.views.text import attention, exports, summary

    given, inputs = options.given(values), expand(files)
    paths = [path for item in inputs for path in files_of(item)]
    protected: list[str | Path | None] = [
        *paths,
        *files,
        values["config"],
        *options.files_in(given),
    ]
    with written([out, occupations, drops, report], protected) as outputs:
        out_file, occupations_file, drops_file, report_file = outputs
        comparer, writer, gatherer = Comparer() if compare else None, None, None
        if drops_file:
            from gravimeter.views.text.drops_csv import DropWriter

            writer = DropWriter(drops_file)
        if report_file:
            from gravimeter.views.report import page
            from gravimeter.views.report.report_data import Gatherer

            gatherer = Gatherer()
        with _progress(paths) as advance:
            result = run(inputs, given, [*filter(None, [comparer, writer, gatherer])], advance)
        comparison = comparer.result(result) if comparer else None
        if writer:
            writer.finish()
        if out_file:
            exports.write_groups(result, out_file)
        if occupations_file:
            exports.write_occupations(result, occupations_file)
        if report_file and gatherer:
            report_file.write(page.render(result, gatherer, comparison))

    for note in attention.about_inputs(result):
        log.warning("%s", note)
    if as_json:
        for note in attention.about_values(result):
            log.warning("%s", note)
        extra = {"comparison": comparison} if comparison else {}
        exports.write_json(result, extra, sys.stdout.buffer)
        return
    click.echo(summary.render(result))
    if comparison:
        click.echo(f"\n{summary.render_comparison(comparison)}")


@contextlib.contextmanager
def _progress(paths: Sequence[Path]) -> Iterator[Callable[[int], None]]:
    total = sum(path.stat().st_size for path in paths if path.is_file()) or None
    if not sys.stderr.isatty() or (total or LONG) < LONG:
        yield lambda count: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Replaying", total=total)
        yield lambda count: progress.advance(task, count)
