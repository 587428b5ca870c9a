import gzip
import json

import numpy as np
import pandas as pd
import pytest

import gravimeter
from bench import recordings

VALUES = recordings.drops(np.random.default_rng(0), (4, 100))


@pytest.fixture
def campaign(tmp_path):
    return recordings.micro_g(tmp_path / "a.drop.txt", VALUES, rejected=[(2, 1)])


def test_json_and_csv_agree_with_the_library(run, campaign, tmp_path):
    result = json.loads(
        run(
            "replay",
            campaign,
            "--json --out groups.csv --drops drops.csv --k 8 --budget laser=0.5,other=1",
        ).stdout
    )
    expected = gravimeter.reduce_groups(VALUES, k=8)
    groups, drops = (
        pd.read_csv(tmp_path / name, dtype={"mean": str, "lof": str})
        for name in ("groups.csv", "drops.csv")
    )
    assert (
        [*map(float, groups["mean"])]
        == [group["mean"] for group in result["groups"]]
        == list(expected.mean)
    )
    assert {*groups} == {*result["groups"][0], "used", "input", "occupation"}
    assert groups["start"][0] == "2018-02-22T04:00:00.000Z"
    assert [*map(float, drops["lof"])] == list(expected.lof.ravel())
    assert list(drops["reason"].fillna("")) == list(expected.reasons.ravel())
    assert (result["version"], result["settings"]["k"], result["campaign"]["budget"]) == (
        gravimeter.__version__,
        8,
        {"laser": 0.5, "other": 1},
    )
    assert gravimeter.replay(tmp_path / "drops.csv", k=8).mean == result["campaign"]["mean"]

    again = gravimeter.replay(campaign, **result["settings"])
    assert again.campaign.total_uncertainty == result["campaign"]["total_uncertainty"]


def test_the_table_and_the_comparison(run, campaign):
    printed = run("replay", campaign, "--compare --exclude 3").stdout
    result = gravimeter.replay(campaign, exclude=[3])
    assert f"{result.mean:.2f} ± {result.uncertainty:.2f} µGal" in printed
    assert "Left out as asked: group 3." in printed
    [line] = [line for line in printed.splitlines() if line.startswith("box-plot")]
    assert f"{gravimeter.replay(campaign, method='box-plot', exclude=[3]).mean:.2f}" in line
    assert (
        f"differs from the vendor's on {401 - gravimeter.replay(campaign).campaign.n_kept} drops"
        in printed
    )


def test_standard_input_gzipped(spawn, campaign):
    process = spawn("replay - --json", stdin=-1, encoding=None)
    printed, _ = process.communicate(gzip.compress(campaign.read_bytes()))
    assert json.loads(printed)["campaign"]["mean"] == gravimeter.replay(campaign).mean


def test_unreadable_rows_are_told_on_standard_error_as_plain_text(run):
    done = run("replay - --json", stdin="g\n1\n\x1b[2J\n3\n2\n")
    assert "line 3" in done.stderr
    assert "\x1b" not in done.stderr
    assert json.loads(done.stdout)["inputs"][0]["unreadable"] == 1


def test_an_output_never_overwrites_an_input_or_another_output(run, tmp_path):
    (tmp_path / "a.csv").write_text("g\n1\n2\n")
    (tmp_path / "link.csv").hardlink_to(tmp_path / "a.csv")
    for outputs in ["--out", "./a.csv"], ["--report", "link.csv"], ["--out", "x", "--drops", "x"]:
        assert "would overwrite" in run("replay a.csv", *outputs, status=2).stderr
    assert (tmp_path / "a.csv").read_text() == "g\n1\n2\n"


def test_the_vendors_files_are_never_overwritten(run, campaign, tmp_path):
    (tmp_path / "a.project.txt").write_text("kept")
    assert "never overwritten" in run("replay", campaign, "--out a.project.txt", status=2).stderr


def test_groups_that_do_not_belong_together_need_attention(run, campaign, tmp_path):
    recordings.micro_g(tmp_path / "b.drop.txt", VALUES + 0.5)
    assert "4 groups began at the same time" in run("replay .").stdout
    recordings.micro_g(tmp_path / "c.drop.txt", VALUES + 40 * np.arange(4)[:, None])
    assert "differ by far more than their noise" in run("replay c.drop.txt").stdout


def test_a_failed_run_leaves_no_output(run, campaign, tmp_path):
    (tmp_path / "old.csv").write_text("old")
    assert (
        "missing.csv: No such file"
        in run("replay", campaign, "missing.csv --drops new.csv --out old.csv", status=1).stderr
    )
    assert {path.name for path in tmp_path.iterdir()} == {campaign.name, "old.csv"}
    assert (tmp_path / "old.csv").read_text() == "old"
    assert "cannot write" in run("replay", campaign, "--out nowhere/x.csv", status=1).stderr


@pytest.mark.parametrize(
    "option",
    [
        "--method=lfo",
        "--k=0",
        "--group-size=many",
        "--unit=furlong",
        "--encoding=rot13",
        "--time-zone=Mars/Olympus",
        "--separator=ab",
        "--columns=gravty",
        "--budget=x",
        "--budget=laser=0,05",
        "--budget=a=1,a=2",
        "--exclude=a",
    ],
)
def test_a_wrong_call_exits_with_2_and_quotes_the_value(run, option):
    assert option.partition("=")[2] in run("replay -", option, stdin="g\n1\n2\n", status=2).stderr
