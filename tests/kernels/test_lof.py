import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gravimeter


def twin(values, k, positions=None):
    """Breunig's definitions, word for word."""
    x = np.asarray(values, float)
    distance = np.abs(x[:, None] - x)
    if positions is not None:
        distance = np.sqrt(distance**2 + np.subtract.outer(positions, positions) ** 2.0)
    np.fill_diagonal(distance, np.inf)
    radius = np.sort(distance)[:, k - 1]
    neighbours = [np.flatnonzero(row <= limit) for row, limit in zip(distance, radius, strict=True)]
    with np.errstate(divide="ignore"):
        density = np.array(
            [
                len(near) / np.maximum(radius[near], distance[i, near]).sum()
                for i, near in enumerate(neighbours)
            ]
        )
    return [
        1.0 if density[i] == np.inf else density[near].mean() / density[i]
        for i, near in enumerate(neighbours)
    ]


def test_matches_r(reference):
    for case in json.loads((reference / "lof.json").read_text()):
        points = np.array(case["points"], float)
        arguments = (
            (points, case["k"]) if points.ndim == 1 else (points[:, 1], case["k"], points[:, 0])
        )
        assert_allclose(
            gravimeter.lof(*arguments),
            np.array(case["expected"], float),
            1e-9,
            err_msg=case["name"],
        )


READINGS = st.one_of(
    st.integers(-4, 4).map(float),
    st.integers(-300, 300).map(lambda tenths: tenths / 10),
    st.floats(-1e3, 1e3).map(lambda value: round(value, 9)),
    st.sampled_from([1e20, -1e20, 3e17, -0.0]),
)


@given(st.lists(READINGS, min_size=2, max_size=70), st.data())
def test_equals_its_twin(values, data):
    k = data.draw(st.integers(1, len(values) - 1))
    assert_allclose(gravimeter.lof(values, k), twin(values, k), 1e-9)


@given(st.lists(st.tuples(READINGS, READINGS), min_size=2, max_size=70), st.data())
def test_equals_its_twin_in_the_plane(points, data):
    k, (positions, values) = data.draw(st.integers(1, len(points) - 1)), np.array(points).T
    assert_allclose(gravimeter.lof(values, k, positions), twin(values, k, positions), 1e-9)


@pytest.mark.parametrize("n", [319, 320, 321, 1500])
@pytest.mark.parametrize("k", [1, 9, 10, 11, 37])
@pytest.mark.parametrize("digits", [0, 6])
def test_large_groups_equal_the_twin(n, k, digits):
    values = np.random.default_rng(n + k).normal(0, 30, n).round(digits)
    values[:2] = 1e19, -0.0
    assert_allclose(gravimeter.lof(values, k), twin(values, k), 1e-9)
    assert_allclose(
        gravimeter.lof(values[2:], k, np.arange(n - 2)), twin(values[2:], k, np.arange(n - 2)), 1e-9
    )


def test_a_huge_group_of_few_different_values():
    scores = gravimeter.lof(np.r_[np.arange(200_000) % 3, 9.0])
    assert (scores[:-1] == 1).all()
    assert scores[-1] == np.inf


def test_takes_any_layout_and_leaves_it_alone():
    values = np.random.default_rng(0).normal(size=(2, 30, 3)).transpose(0, 2, 1)
    values.flags.writeable = False
    scores = gravimeter.lof(values, np.int32(5))
    assert scores.shape == (2, 3, 30)
    assert_array_equal(scores[1, 2], gravimeter.lof(list(values[1, 2]), 5))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([1, 2, 3],), "more than 10 values, and there are 3"),
        (([1, 2, np.nan], 1), "finite"),
        (([1, 2, 3], 0), "k must be"),
        (([1, 2, 3], 1.5), "k must be"),
        (([1, 2, 3], 1, [1, 2]), "shape"),
        ((["a", "b"], 1), "expected numbers"),
    ],
)
def test_names_what_is_wrong(arguments, words):
    with pytest.raises(ValueError, match=words):
        gravimeter.lof(*arguments)
