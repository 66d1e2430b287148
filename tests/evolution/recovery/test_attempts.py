import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import tnsearch
from problems.planted import plant
from tests.networks import nothing, target_of
from tnsearch.bounds.screen import Screen
from tnsearch.bounds.spectra import Spectra
from tnsearch.evolution.recovery.attempts import ShrinkingJob
from tnsearch.fitting.solve import Effort

EFFORT = Effort(150, 0.06, 8e-5, 1e-4)


@pytest.fixture(autouse=True)
def one_thread():
    """As in a search. Threads slow small products down many times on a busy machine."""
    with threadpool_limits(1):
        yield


def unshuffled_mera(seed):
    x, structure, shuffle = plant("mera", 8, seed)
    return target_of(x.transpose(np.argsort(shuffle))), structure


def test_a_shrinking_fit_finds_the_ranks_of_a_mera():
    target, structure = unshuffled_mera(107)
    even = structure.with_ranks([3] * len(structure.ranks))
    assert even.params > structure.params
    (found,) = ShrinkingJob(even, EFFORT, 0, False, to_beat=np.inf).run(target, nothing).found
    assert found.error <= 1e-4
    assert found.params <= structure.params


def test_a_shrinking_fit_keeps_to_max_rank():
    target, structure = unshuffled_mera(107)
    start, effort = structure.with_ranks([2] * 14), Effort(20, 0.06, 8e-5, 1e-4, max_rank=2)
    (found,) = ShrinkingJob(start, effort, 0, False, to_beat=np.inf).run(target, nothing).found
    assert max(found.structure.ranks) <= 2


def test_all_cuts_place_the_modes_of_a_mera_that_small_cuts_misplace():
    x, structure, shuffle = plant("mera", 8, 152)
    singles = tuple((mode,) for mode in range(8))
    screen = Screen(Spectra(target_of(x)), tnsearch.graph("mera", 8), singles, 9)
    best, true = screen.ranked(1e-4)[0], np.argsort(shuffle)
    ranks = [2] * len(structure.ranks)
    assert screen.structure(best, ranks).key == screen.structure(true, ranks).key
