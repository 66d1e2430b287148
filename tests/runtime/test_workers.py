"""Where a job runs, and in which order, changes nothing."""

import pickle
from contextlib import nullcontext

import numpy as np
import pytest

import tnsearch
from problems.photos import waves
from problems.resume import fingerprint
from tnsearch.runtime.executor import Executor


class Scrambled(Executor):
    """Runs the newest jobs first, each on copies of itself and of the target, as workers would."""

    def __init__(self, target):
        super().__init__(target)
        self._sent, self._done = pickle.dumps(target), {}

    def outcome(self, tickets, check):
        for ticket in reversed(tickets):
            if ticket.number not in self._done:
                outcome = pickle.loads(pickle.dumps(ticket.job)).run(
                    pickle.loads(self._sent), check
                )
                self._done[ticket.number] = pickle.dumps(outcome)
        return pickle.loads(self._done.pop(tickets[0].number))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tol": 0.1},
        {"topology": "ring", "mask": np.random.default_rng(0).random(waves(32).shape) < 0.7},
    ],
)
def test_jobs_run_out_of_order_on_copies_give_the_same_bits(options, monkeypatch):
    def search():
        return fingerprint(tnsearch.search(waves(32), max_fits=50, workers=0, **options))

    in_order = search()
    monkeypatch.setattr(
        "tnsearch.runtime.driver.open_executor", lambda target, *_: nullcontext(Scrambled(target))
    )
    assert search() == in_order
