import shutil

import numpy as np
import pandas as pd
import pytest

import gravimeter
from bench import recordings
from bench.rig import GRAVITY, START
from gravimeter.readers import inputs, stream
from gravimeter.readers.batches import Source

VALUES = (GRAVITY + np.random.default_rng(0).normal(0, 60, 1200)).round(3)
MEANS = pytest.approx([group.mean for group in gravimeter.replay(VALUES).groups], abs=1e-6)
SITE = {"latitude": 50, "longitude": 15, "elevation": 500, "tide": True, "pressure": True}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Its eleven raw files end within groups."""
    return recordings.aqg(tmp_path_factory.mktemp("aqg") / "day 10", VALUES, 110)


def means(result):
    return [group.mean for group in result.groups]


@pytest.mark.parametrize("packed", [False, True])
def test_a_dataset_is_one_record_with_its_station_and_height(dataset, tmp_path, packed):
    path = shutil.make_archive(tmp_path / "a", "zip", dataset.parent) if packed else dataset
    result = gravimeter.replay(path, **SITE)
    [occupation], [source] = result.occupations, result.inputs
    assert (means(result), source.drops, source.format) == (MEANS, 1200, "AQG dataset")
    assert (occupation.station, occupation.height_cm) == ("PIER_A", 77.6)
    assert occupation.corrections == (
        "tide",
        "pressure",
        "polar",
        "tilt",
        "quartz",
        "syst",
        "laser-polarization",
    )


def test_an_averaged_file_is_not_taken_for_drops(dataset):
    with pytest.raises(gravimeter.InputError, match=r"averages.*folder"):
        gravimeter.replay(dataset / "*.csv")
    with pytest.raises(gravimeter.InputError, match=r"settings.*folder"):
        gravimeter.replay(dataset / "*.info")


def test_the_corrected_column_is_not_corrected_again(dataset):
    result = gravimeter.replay(dataset, columns="gravity=corrected vertical gravity", **SITE)
    assert [mean + 146.276 for mean in means(result)] == MEANS
    assert result.campaign.height_cm == 125


def test_early_software_wrote_half_of_the_quartz_correction(tmp_path):
    result = gravimeter.replay(recordings.aqg(tmp_path, VALUES, 1200, software="1.4.4"))
    assert np.add(means(result), 0.4) == pytest.approx(MEANS.expected, abs=1e-3)


def test_a_folder_of_datasets_and_projects_is_read_in_natural_order(dataset, tmp_path):
    shutil.copytree(dataset, tmp_path / "day 10")
    shutil.make_archive(tmp_path / "backup", "zip", dataset)
    other = recordings.aqg(tmp_path / "day 9", VALUES + 1, 900, START - 86400, "PIER_B")
    shutil.make_archive(other, "zip", other)
    shutil.rmtree(other)
    recordings.micro_g(tmp_path / "day 11.drop.txt", VALUES.reshape(12, 100), START + 86400)
    (tmp_path / "._day 11.drop.txt").write_bytes(bytes(80))
    stations = [each.station for each in gravimeter.replay(tmp_path).occupations]
    assert stations == ["PIER_B", "PIER_A", None]


def test_a_bad_row_is_reported_with_its_file_and_an_empty_file_is_no_error(dataset, tmp_path):
    shutil.copytree(dataset, tmp_path, dirs_exist_ok=True)
    [second] = tmp_path.glob("*_raw_2.csv")
    second.write_text(second.read_text() + "1519,oops\n")
    second.with_name(second.name.replace("_2.csv", "_12.csv")).touch()
    [row] = gravimeter.replay(tmp_path).inputs[0].unreadable_rows
    assert (row.line, second.name in row.reason) == (112, True)


@pytest.mark.parametrize("zeros", [slice(600, None), slice(None, 650)])
def test_stretches_of_zeros_change_the_corrections_only_where_one_begins(
    tmp_path, monkeypatch, zeros
):
    monkeypatch.setattr(stream, "BLOCK", 10_000)
    [path] = recordings.aqg(tmp_path, VALUES, 1200).glob("*raw*")
    table = pd.read_csv(path)
    table.loc[table.index[zeros], ["delta_g_tilt (nm/s^2)", "delta_g_polar (nm/s^2)"]] = 0
    table.to_csv(path, index=False)
    batches = list(inputs.read(path, {}, Source(""), abs))
    held = [batch.origin.included.corrections for batch in batches for _ in batch.drops]
    assert all("tilt" in names for names in held)
    assert ["polar" in names for names in held] == [i >= (zeros.stop or 0) for i in range(1200)]
