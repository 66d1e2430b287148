import csv
import re
from itertools import groupby

import pytest

import tnsearch
from problems.photos import waves
from tests.networks import planted

PLAIN = {"seriation": False, "screening": False, "inheritance": False}
SEARCHES = {
    "goal": (waves(32), {"tol": 0.1, "max_fits": 70}),
    "front": (waves(32), {"topology": "ring", "max_fits": 70}),
    "plain": (planted("ring", 4, 0)[0], {"topology": "ring", "tol": 0, "max_fits": 110} | PLAIN),
}


@pytest.fixture(scope="module", params=SEARCHES)
def run(request, tmp_path_factory):
    (x, options), folder, seen = SEARCHES[request.param], tmp_path_factory.mktemp("run"), []
    result = tnsearch.search(x, workers=0, run_dir=folder, progress=seen.append, **options)
    with (folder / "fits.csv").open() as log:
        return result, seen, list(csv.DictReader(log))


def test_the_result_the_progress_and_the_log_agree_on_generations(run):
    result, seen, rows = run
    assert [now.fits for now in seen] == list(range(1, result.fits + 1))
    assert [now.generation for now in seen] == [int(row["generation"]) for row in rows]
    ends = [list(group)[-1] for _, group in groupby(seen, lambda now: now.generation)]
    assert [now.generation for now in ends] == list(range(len(ends)))
    assert len(ends) > 2
    assert [(g.generation, g.fits, g.best_params, g.best_error) for g in result.generations] == [
        (now.generation, now.fits, now.params, now.error) for now in ends
    ]


def test_children_follow_the_seeds(run):
    rows = run[2]
    origins = [row["origin"] for row in rows]
    assert all(re.fullmatch(r"(seed|mutation|crossover):[a-z]+|rounding", o) for o in origins)
    first = {row["origin"].split(":")[0] for row in rows if row["generation"] == "0"}
    later = [row["origin"].split(":")[0] for row in rows if row["generation"] != "0"]
    assert first <= {"seed", "rounding"}
    assert later.count("mutation") + later.count("crossover") > len(later) / 2
