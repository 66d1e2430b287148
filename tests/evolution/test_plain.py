import csv

import numpy as np
import pytest

import tnsearch
from problems.photos import waves
from problems.resume import fingerprint
from tests.networks import planted
from tnsearch.evolution import plain

PLAIN = {"seriation": False, "screening": False, "inheritance": False, "workers": 0}
RING, STRUCTURE = planted("ring", 5, seed=0, ranks=(2, 2))
RING = np.ascontiguousarray(RING)


@pytest.fixture
def impatient(monkeypatch):
    """Small populations that stall soon."""
    monkeypatch.setattr(plain, "POPULATION", 8)
    monkeypatch.setattr(plain, "PATIENCE", 2)
    monkeypatch.setattr(plain, "IDLE_RESTARTS", 1)


def test_it_evolves_a_planted_ring():
    result = tnsearch.search(RING, "ring", tol=1e-2, max_rank=4, max_fits=300, **PLAIN)
    assert result.target_met
    assert result.generations[-1].best_params <= STRUCTURE.params
    assert result.generations[0].best_params > STRUCTURE.params
    assert result.generations[0].fits == 1 + plain.POPULATION


@pytest.mark.usefixtures("impatient")
def test_a_stalled_population_is_drawn_afresh_until_that_stops_paying(tmp_path):
    result = tnsearch.search(RING, "ring", tol=1e-2, max_rank=3, run_dir=tmp_path, **PLAIN)
    with (tmp_path / "fits.csv").open() as log:
        drawn = {row["generation"] for row in csv.DictReader(log) if row["origin"] == "seed:random"}
    assert len(drawn) > 2
    assert result.stop_reason == "converged"
    assert [g.generation for g in result.generations] == list(range(len(result.generations)))


@pytest.mark.usefixtures("impatient")
def test_it_resumes_across_fresh_populations(tmp_path):
    options = {"tol": 1e-2, "max_rank": 3} | PLAIN
    tnsearch.search(RING, "ring", max_fits=23, run_dir=tmp_path, **options)
    resumed = tnsearch.resume(tmp_path, max_fits=90, workers=0)
    assert fingerprint(resumed) == fingerprint(
        tnsearch.search(RING, "ring", max_fits=90, **options)
    )


@pytest.mark.usefixtures("impatient")
def test_it_ends_where_there_is_one_structure():
    assert tnsearch.search(RING, "tt", max_rank=1, order=range(5), **PLAIN).params == 15


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    ("topology", "options"),
    [
        ("tt", {"tol": 0.3}),
        ("ring", {"mask": np.random.default_rng(0).random((16, 16)) < 0.8}),
        ("peps", {"max_params": 100}),
        ("t-tree", {"penalty": 5}),
        ("tucker", {}),
        ("h-tucker", {"tol": 0}),
        ("mera", {"tol": 0.3}),
        ("complete", {"penalty": 5}),
        ("tree", {"max_params": 100}),
        ("auto", {}),
    ],
)
def test_it_breeds_on_every_topology_and_goal(topology, options):
    result = tnsearch.search(waves(16), topology, max_fits=20, max_rank=4, **options, **PLAIN)
    assert len(result.generations) > 1
    assert max(result.structure.ranks, default=1) <= 4
    assert result.error < 1
