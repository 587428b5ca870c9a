from typing import TYPE_CHECKING, Any

import click
import msgspec

from gravimeter.commands import options
from gravimeter.views.text import formatting

if TYPE_CHECKING:
    from gravimeter.screening.rows import Screening

MOST_SHOWN = 50  # rejected rows


@click.command()
@click.argument("file")
@click.option(
    "--strategy",
    type=click.Choice(["box-plot", "avf"]),
    help="box-plot for numbers, avf for categories.  [default: box-plot]",
)
@click.option("--columns", metavar="A,B", help="The columns to screen.  [default: all that suit]")
@click.option(
    "--tolerate",
    type=click.IntRange(0),
    metavar="N",
    help="Keep a row that is outlying in up to N columns.  [default: 0]",
)
@click.option(
    "--quartiles",
    type=click.Choice(["linear", "rank"]),
    help="Interpolated, or by rank.  [default: linear]",
)
@click.option("--model", metavar="FILE", help="Apply a saved model instead of fitting one.")
@options.as_json
@click.option("--out", metavar="FILE", help="Write the table without the rejected rows.")
@click.option("--describe", metavar="FILE", help="Write the model's quartiles and limits as CSV.")
@click.option("--save-model", metavar="FILE", help="Write the model as JSON.")
@options.settings("separator", "encoding")
def screen(
    file: str,
    as_json: bool,
    out: str | None,
    describe: str | None,
    save_model: str | None,
    encoding: str | None,
    **choices: Any,
) -> None:
    """Find the odd rows of a table, and keep the limits for the next.

    \b
    Examples:
      gravimeter screen today.drop.txt --columns Sigma,Error --save-model limits.json
      gravimeter screen tomorrow.drop.txt --model limits.json --out kept.txt
    """
    from gravimeter.commands.outputs import written
    from gravimeter.screening import rows

    with written([out, describe, save_model], [file, choices["model"]]) as outputs:
        out_file, table_file, model_file = outputs
        result = rows.screen(file, encoding=encoding or "utf-8", **choices)
        if out_file:
            out_file.write(result.filtered)
        if table_file:
            table_file.writelines(formatting.csv_line(row) + b"\n" for row in result.model.table())
        if model_file:
            model_file.write(result.model_json())
    if as_json:
        fields = "rows", "rejected_rows", "causes", "model"
        click.echo(msgspec.json.encode({name: getattr(result, name) for name in fields}))
    else:
        _print(result)


def _print(result: "Screening") -> None:
    header, *rows = result.model.table()
    figures = [[name, *(f"{cell:.12g}" for cell in cells)] for name, *cells in rows]
    click.echo(formatting.table([header, *figures]))
    count = len(result.rejected_rows)
    click.echo(f"\n{count:,} of {formatting.counted(result.rows, 'row')} rejected")
    for row in result.rejected_rows[:MOST_SHOWN]:
        causes = ", ".join(f"{name} ({grade})" for name, grade in result.cause(row).items())
        click.echo(formatting.printable(f"row {row}: {causes}"))
    if count > MOST_SHOWN:
        click.echo(f"... and {count - MOST_SHOWN:,} more; --json lists them all")
