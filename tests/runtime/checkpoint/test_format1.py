"""Run folders that tnsearch 0.1.0 wrote open whole and resume."""

import json
import shutil
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import tnsearch
from tnsearch.runtime.checkpoint.folder import RunFolder
from tnsearch.runtime.checkpoint.header import VERSION

FIXTURES = Path(__file__).parents[2] / "fixtures/format1/runs"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


@pytest.fixture
def run(name, tmp_path):
    return shutil.copytree(FIXTURES / name, tmp_path / name)


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir() if file.suffix != ".lock"}


def points(result):
    return [(point.params, point.error) for point in result.front]


def assert_no_worse(result, earlier):
    def loss(point):
        error = point.held_out_error or point.error
        return earlier.goal.loss(point.params, error * (1 - 1e-9 * (point in result.front)), 1.0)

    assert loss(result.point) <= loss(earlier.point)
    assert result.fits >= earlier.fits
    assert result.seconds >= earlier.seconds
    assert result.history[: len(earlier.history)] == earlier.history
    assert result.baseline == earlier.baseline


@pytest.mark.parametrize("name", EXPECTED)
def test_load_gives_what_the_release_gave_and_changes_nothing(run, name):
    result, expected = tnsearch.load(run), EXPECTED[name]
    np.testing.assert_allclose(points(result), expected["front"], rtol=1e-6, atol=1e-13)
    for key in ("fits", "seconds", "stop_reason", "pick", "history", "baseline"):
        assert json.loads(json.dumps(getattr(result, key))) == expected[key]
    assert contents(run) == contents(FIXTURES / name)


@pytest.mark.parametrize("name", ["missing"])
def test_the_population_and_its_ridge_carry_over(run):
    snapshot = RunFolder(run).record().snapshot
    assert (len(snapshot.population), snapshot.fits, snapshot.jobs) == (3, 5, 5)
    assert snapshot.population[-1].shrink == 0.5
    assert snapshot.work == pytest.approx(0.016248, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "budget"),
    [("killed", {}), ("missing", {}), ("start", {}), ("finished", {"max_fits": 12})],
)
def test_a_run_goes_on(run, budget):
    earlier, log = tnsearch.load(run), (run / "fits.csv").read_text()
    result = tnsearch.resume(run, **budget)
    assert result.fits > earlier.fits
    assert_no_worse(result, earlier)
    assert json.loads((run / "run.json").read_text())["version"] == VERSION
    text = (run / "fits.csv").read_text()
    header, *lines = log.splitlines()  # they gain a column, which is empty
    assert text.splitlines()[: 1 + len(lines)] == [
        f"{header},generation",
        *[f"{x}," for x in lines],
    ]
    jobs = [int(line.split(",")[0]) for line in text.splitlines()[1:]]
    assert jobs == list(range(len(jobs)))
    assert points(tnsearch.resume(run)) == points(tnsearch.load(run)) == points(result)


@pytest.mark.parametrize("name", ["start"])
def test_a_start_that_was_still_waiting_is_used(run, name):
    assert tnsearch.resume(run).params <= EXPECTED[name]["start_params"]


@pytest.mark.parametrize(
    ("name", "budget"),
    [
        ("finished", {}),
        ("finished", {"max_fits": 6}),
        ("optimal", {}),
        ("optimal", {"max_fits": 9}),
    ],
)
def test_a_finished_run_stays_finished(run, name, budget):
    result, expected = tnsearch.resume(run, **budget), EXPECTED[name]
    assert (result.fits, result.stop_reason) == (expected["fits"], expected["stop_reason"])
    assert contents(run) == contents(FIXTURES / name)


@pytest.mark.parametrize("name", ["killed", "finished"])
def test_a_kill_at_any_step_of_the_migration_loses_nothing(run, tmp_path, monkeypatch):
    """The folder is copied before each rename and removal, as a kill would have left it."""
    earlier, numbers = tnsearch.load(run), count()

    def copying_first(method):
        def call(*args, **options):
            shutil.copytree(run, tmp_path / f"copy-{next(numbers)}")
            return method(*args, **options)

        return call

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copying_first(Path.replace))
        patch.setattr(Path, "unlink", copying_first(Path.unlink))
        tnsearch.resume(run, max_fits=earlier.fits + 1)
    assert next(numbers) > 6
    for copy in tmp_path.glob("copy-*"):
        assert_no_worse(tnsearch.load(copy), earlier)
        result = tnsearch.resume(copy, max_fits=earlier.fits + 1)
        assert result.fits == earlier.fits + 1
        assert_no_worse(result, earlier)
        assert len((copy / "fits.csv").read_text().splitlines()) > result.fits
