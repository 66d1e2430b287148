"""Files written by version 0.1.0 open whole. The JSON beside each is what that version read."""

import json
from pathlib import Path

import numpy as np
import pytest

import tnsearch
from tests.fixtures.format1.observe import observe

FOLDER = Path(__file__).parents[1] / "fixtures" / "format1"
LOADERS = {"result": tnsearch.load, "born": tnsearch.BornMachine.load, "ttgp": tnsearch.TTGP.load}
NAMES = [
    "result-image",
    "result-incomplete",
    "result-complex",
    "born",
    "ttgp-subset",
    "ttgp-kronecker",
]


def load(path):
    return LOADERS[path.stem.split("-")[0]](path)


def contents(path):
    with np.load(path) as file:
        arrays = dict(file)
    return json.loads(arrays.pop("meta").item()), arrays


def assert_holds(found, expected):
    """Later versions may add keys."""
    assert type(found) is type(expected)
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == (pytest.approx(expected, 1e-5) if type(expected) is float else expected)


@pytest.mark.parametrize("name", NAMES)
def test_a_file_opens_whole(name):
    expected = json.loads((FOLDER / f"{name}.json").read_text())
    assert_holds(observe(FOLDER / f"{name}.npz"), expected)


@pytest.mark.parametrize("name", NAMES)
def test_saving_it_again_keeps_every_entry(name, tmp_path):
    load(FOLDER / f"{name}.npz").save(tmp_path / "again.npz")
    meta, cores = contents(tmp_path / "again.npz")
    old_meta, old_cores = contents(FOLDER / f"{name}.npz")
    assert_holds(meta, old_meta)
    np.testing.assert_equal(cores, old_cores)


def test_a_result_without_generations_has_none():
    assert tnsearch.load(FOLDER / "result-image.npz").generations == ()


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("result-image", {"version": "one"}, "$.version"),
        ("result-image", {"errors": ["small"]}, "$.errors[0]"),
        ("result-image", {"errors": []}, "do not fit together"),
        ("result-image", {"source": {"value_range": [1]}}, "$.source.value_range"),
        ("result-image", {"generations": [{"generation": 0}]}, "field `fits`"),
        (
            "result-image",
            {"goal": {"entries": 9, "exact": 0, "validated": False, "tol": -1}},
            "tol",
        ),
        ("born", {"smoothing": 2}, "$.smoothing"),
        ("born", {"order": [0, 0, 1]}, "do not match its columns"),
        ("ttgp-subset", {"scalars": [1, 1, 1, float("nan")]}, "$.scalars[3]"),
        ("ttgp-subset", {"columns": [[1, 1], [0, 0], [1, 1]]}, "grid is impossible"),
    ],
)
def test_a_wrong_entry_is_named_in_one_line(name, change, cause, tmp_path):
    meta, cores = contents(FOLDER / f"{name}.npz")
    np.savez(tmp_path / f"{name}.npz", meta=json.dumps(meta | change).encode(), **cores)
    with pytest.raises(tnsearch.InputError) as caught:
        load(tmp_path / f"{name}.npz")
    [line] = str(caught.value).splitlines()
    assert line.startswith(f"{name}.npz")
    assert cause in line
