import numpy as np

import tnsearch
from problems.planted import plant


def test_a_ring_with_most_entries_hidden_is_recovered_and_not_overfitted():
    x, structure, _ = plant("ring", 8, 102)
    known = np.random.default_rng(0).random(x.shape) >= 0.7
    result = tnsearch.search(x, "ring", mask=known, tol=1e-3, max_fits=100, workers=0)
    assert result.target_met
    assert result.params <= structure.params
