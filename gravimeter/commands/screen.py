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
    help="Use box-plot for numbers, and avf for categories or text.  [default: box-plot]",
)
@click.option(
    "--columns",
    metavar="A,B",
    help="The columns to screen, by header or number.  [default: all that the strategy can take]",
)
@click.option(
    "--tolerate",
    type=click.IntRange(0),
    metavar="N",
    help="Keep a row that is outlying in up to N columns.  [default: 0]",
)
@click.option(
    "--quartiles",
    type=click.Choice(["linear", "rank"]),
    help="Whether a quartile is interpolated, or is the value of that rank.  [default: linear]",
)
@click.option("--model", metavar="FILE", help="Apply the limits that --save-model has saved.")
@options.as_json
@click.option("--out", metavar="FILE", help="Write the table without the rejected rows.")
@click.option("--describe", metavar="FILE", help="Write the model's quartiles and limits as CSV.")
@click.option("--save-model", metavar="FILE", help="Write the limits as JSON, for --model.")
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
    """Find the odd rows of a table, and save the limits for the next table.

    To reject drops by limits that you know, use --require with replay or serve.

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
