import numpy as np
import pytest

from tnsearch import Entries
from tnsearch.fitting.targets.normalize import normalize


def entries(known):
    return Entries(known.shape, np.argwhere(known), np.arange(1.0, known.sum() + 1))


@pytest.mark.parametrize(("side", "held"), [(7, 0), (30, 89), (500, 20_000)])
def test_how_many_are_held_out(side, held):
    known = np.arange(side**2).reshape(side, side) > 0
    assert normalize(entries(known), None, 0).held == held
    assert normalize(entries(known), None).held == 0


def test_no_slice_loses_its_last_entry():
    known = np.eye(60, dtype=bool)
    known[:10, :10] = True
    targets = [normalize(entries(known), None, seed).target for seed in (0, 1)]
    for target in targets:
        assert target.held == 15
        assert all(len(set(mode)) == 60 for mode in target.coordinates[:, : target.fitted_entries])
    assert set(targets[0].values[-15:]) != set(targets[1].values[-15:])
