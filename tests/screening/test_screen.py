import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gravimeter
from gravimeter import screen

NINE = [f"c{number}" for number in range(1, 10)]


@pytest.fixture
def example(reference):
    return reference / "screen-example.csv"


@pytest.mark.parametrize("quartiles", ["linear", "rank"])
@pytest.mark.parametrize("load", [str, pd.read_csv, lambda path: pd.read_csv(path).to_dict("list")])
def test_the_worked_example(example, quartiles, load):
    assert screen(load(example), "box-plot", NINE, quartiles=quartiles).rejected_rows == [
        1,
        7,
        10,
        12,
    ]
    assert screen(load(example), "avf", NINE, quartiles=quartiles).rejected_rows == [7, 12]
    assert screen(load(example), columns=NINE, tolerate=2, quartiles=quartiles).rejected_rows == [
        7,
        12,
    ]


def test_the_examples_models_and_causes(example):
    result = screen(example, columns=NINE, quartiles="rank")
    table = {row[0]: row[1:6] for row in result.model.table()}
    assert [table[name] for name in ("c1", "c6", "c7", "c5")] == [
        (3, 1, 4, -3.5, 8.5),
        (1, 1, 3, -2, 6),
        (3, 2, 3, 0.5, 4.5),
        (2,) * 5,
    ]
    assert (result.cause(1), result.cause(2), result.causes[7]["c7"]) == (
        {"c6": "extreme"},
        {},
        "mild",
    )
    assert screen(example, "avf", NINE, quartiles="rank").model.table()[2] == (
        "summed",
        73,
        58,
        74,
        34,
    )


@given(
    st.lists(st.integers(-50, 50), min_size=1, max_size=40),
    st.sampled_from([("linear", "linear"), ("rank", "inverted_cdf")]),
)
def test_quartiles_are_numpys(values, rule):
    result = screen(np.array(values), quartiles=rule[0])
    q1, q3 = np.percentile(values, [25, 75], method=rule[1])
    assert list(result.filtered) == [
        value for value in values if q1 - 1.5 * (q3 - q1) <= value <= q3 + 1.5 * (q3 - q1)
    ]


def test_three_outputs_and_a_model_for_tomorrow(run, tmp_path):
    rows = ["=lock;Fehler;note", *(f'E;0,5{number % 7}0;"a\r\nb"' for number in range(20))]
    rows[4], rows[9] = "D;0,530;", "E;9,000;x"
    (tmp_path / "today.csv").write_bytes("\r\n".join(["Title", *rows, ";;", ""]).encode())
    printed = run("screen today.csv --out kept.csv --save-model box.json").stdout
    assert "row 9: Fehler (extreme)" in printed
    assert (tmp_path / "kept.csv").read_bytes() == "\r\n".join(
        ["Title", *rows[:9], *rows[10:], ";;", ""]
    ).encode()
    found = json.loads(
        run("screen today.csv --strategy avf --columns =lock --json --save-model avf.json").stdout
    )
    assert (found["rejected_rows"], found["causes"], found["model"]["version"]) == (
        [4],
        {"4": {"=lock": "rare"}},
        1,
    )

    (tmp_path / "tomorrow.csv").write_text("fehler,=LOCK\n0.5,E\n0.9,E\n0.5,Z\n")
    assert screen(tmp_path / "tomorrow.csv", model=tmp_path / "box.json").rejected_rows == [2]
    assert screen(tmp_path / "tomorrow.csv", model=tmp_path / "avf.json").rejected_rows == [3]

    (tmp_path / "formula.csv").write_text("=1+1,b\n1,2\n")
    run("screen formula.csv --describe limits.csv")
    assert (tmp_path / "limits.csv").read_text().splitlines()[1].startswith("'=1+1,1.0")


def test_empty_cells_and_constant_columns(tmp_path):
    (tmp_path / "table.csv").write_text("a,b,c\n1,5,\nN/A,5,\n2,5,\n,5,\n3,5\n2,6,\n")
    assert screen(tmp_path / "table.csv").causes == {6: {"b": "extreme"}}
    assert screen(tmp_path / "table.csv", "avf", "a").model.columns == {
        "a": {"1": 1, "": 2, "2": 2, "3": 1}
    }
    assert (
        screen(pd.read_csv(tmp_path / "table.csv"), "avf").model
        == screen(tmp_path / "table.csv", "avf").model
    )


def test_a_table_of_text_alone(tmp_path):
    (tmp_path / "table.csv").write_text("lock,laser\n" + "E,on\n" * 9 + "D,on\n")
    assert screen(tmp_path / "table.csv", "avf").causes == {10: {"lock": "rare"}}


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("", {}, "empty"),
        ("a,b\n", {}, "no rows"),
        ("a,b\n1,2\n", {"columns": "z"}, "no column 'z'; the columns are 'a', 'b'"),
        ("a,b\n1,2\n2,oops\n3,4\n4,5\n", {}, "row 2, column 'b': 'oops' is not a number"),
        ("a,b\n1,\n2,\n", {"columns": "b"}, "holds no numbers"),
        ("a,b\nx,y\nx,z\n", {}, "--strategy avf"),
        ("a,b\n1,2\n1,2\n1,2,3\n1,2\n1,2\n", {}, "row 3 has 3 columns"),
        ("a,b\n1,2\n", {"model": __file__}, "not a screening model"),
    ],
)
def test_clear_errors(tmp_path, content, options, words):
    (tmp_path / "table.csv").write_text(content)
    with pytest.raises(gravimeter.GravimeterError, match=words):
        screen(tmp_path / "table.csv", **options)


def test_a_real_drop_file(pecny):
    table = pd.read_csv(pecny, sep="\t", skiprows=3, index_col=False)
    for strategy, columns in ("box-plot", ["Sigma", "Error"]), ("avf", ["LaserLock"]):
        result = screen(pecny, strategy, columns)
        assert result.rows == 1000
        assert result.rejected_rows == screen(table, strategy, columns).rejected_rows


@pytest.mark.parametrize(("separator", "end"), [(",", "\n"), (";", "\r\n"), (" ", "")])
def test_rows_of_dashes_and_totals_are_no_rows(tmp_path, separator, end):
    rows = [f"r{i},{900 if i == 7 else i % 5}" for i in range(1, 41)]
    lines = ["name,size", "----,----", *rows, "---------", "Total,978", "", "Mean,24.45"]
    (path := tmp_path / "a.csv").write_text("\n".join(lines).replace(",", separator) + end)
    result = gravimeter.screen(path)
    assert (result.rows, list(result.rejected_rows)) == (40, [7])


def test_a_category_may_be_called_mean(tmp_path):
    (path := tmp_path / "a.csv").write_text("method,size\n" + "fit,1\nmean,2\n" * 10)
    assert gravimeter.screen(path).rows == 20
