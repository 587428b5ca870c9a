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
@click.option("--out", metavar="FILE", help="Write the groups as CSV.")
@click.option(
    "--drops", metavar="FILE", help="Write every drop, with its score and verdict, as CSV."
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
    drops: str | None,
    report: str | None,
    compare: bool,
    **values: Any,
) -> None:
    """Reduce a recorded campaign.

    FILE is a Micro-g drop file or a folder of them, an AQG file, any delimited table, a capture
    of the link, or the service's store. It may be gzipped; - is standard input. Several make one
    campaign.

    \b
    Example:
      gravimeter replay station.drop.txt --out groups.csv --report report.html
    """
    from gravimeter.commands.outputs import written
    from gravimeter.readers.inputs import expand
    from gravimeter.recorded.comparison import Comparer
    from gravimeter.recorded.replay import run
    from gravimeter.views.report import page as reports
    from gravimeter.views.report.report_data import Gatherer
    from gravimeter.views.text import exports, summary

    given, inputs = options.given(values), expand(files)
    with written([out, drops, report], [*inputs, values["config"]]) as outputs:
        out_file, drops_file, report_file = outputs
        comparer, gatherer = Comparer() if compare else None, Gatherer() if report else None
        observers = [comparer, gatherer, exports.DropWriter(drops_file) if drops_file else None]
        with _progress(inputs) as advance:
            result = run(inputs, given, [*filter(None, observers)], advance)
        comparison = comparer.result(result) if comparer else None
        if out_file:
            exports.write_groups(result, out_file)
        if report_file and gatherer:
            report_file.write(reports.render(result, gatherer, comparison))

    for note in summary.input_notes(result):
        log.warning("%s", note)
    if as_json:
        exports.write_json(
            result, {"comparison": comparison} if comparison else {}, sys.stdout.buffer
        )
        return
    click.echo(summary.render(result))
    if comparison:
        click.echo(f"\n{summary.render_comparison(comparison)}")


@contextlib.contextmanager
def _progress(inputs: Sequence[str | Path]) -> Iterator[Callable[[int], None]]:
    total = sum(Path(item).stat().st_size for item in inputs if Path(item).is_file()) or None
    if not sys.stderr.isatty() or (total or LONG) < LONG:
        yield lambda count: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Replaying", total=total)
        yield lambda count: progress.advance(task, count)
