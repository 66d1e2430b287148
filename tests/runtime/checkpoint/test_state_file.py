import json

import numpy as np
import pytest

import tnsearch
from problems.photos import waves
from problems.resume import fingerprint
from tnsearch.evolution.snapshot import Snapshot
from tnsearch.result.generation import Generation
from tnsearch.runtime.checkpoint import state_file
from tnsearch.runtime.checkpoint.folder import RunFolder

X = np.random.default_rng(0).normal(size=(4, 4, 4, 4))


@pytest.fixture
def run(tmp_path):
    tnsearch.search(X, "ring", penalty=2, workers=0, max_fits=8, run_dir=tmp_path)
    return tmp_path


def document(run):
    with np.load(max(run.glob("state-*"))) as file:
        return json.loads(file["json"].tobytes())


def test_the_durable_keys_never_change(run):
    durable = document(run)["durable"]
    counts = {"fits", "jobs", "work", "seconds"}
    assert set(durable) >= {"front", "population", "history", "baseline", "generations", *counts}
    structure = {"shape", "modes", "edges", "ranks"}
    assert set(durable["front"][0]) >= {"cores", "weights", "error", "shrink", *structure}


def test_both_parts_share_their_arrays(run):
    stored = document(run)
    exact = json.dumps(stored["engine"])
    for network in stored["durable"]["front"] + stored["durable"]["population"]:
        assert all(json.dumps({"array": number}) in exact for number in network["cores"])


def test_generations_are_kept(run):
    folder, row = RunFolder(run), Generation(0, 8, 0.5, 40, np.float64(0.1), 52.5, 0.2)
    record = folder.record()
    record.generations = [row]
    folder.save(record)
    assert tnsearch.load(run).generations[0] == row


def test_another_engine_goes_on_from_the_durable_part(run, monkeypatch):
    first = tnsearch.load(run)
    monkeypatch.setattr(state_file, "ENGINE_VERSION", state_file.ENGINE_VERSION + 1)
    monkeypatch.setattr(state_file, "decode", None)
    assert isinstance(RunFolder(run).record().state, Snapshot)
    assert fingerprint(tnsearch.resume(run)) == fingerprint(first)
    (run / "result.npz").unlink()
    assert fingerprint(tnsearch.load(run))[:4] == fingerprint(first)[:4]
    assert tnsearch.resume(run, max_fits=12).fits == 12


def test_another_engine_goes_on_counting_generations(tmp_path, monkeypatch):
    first = tnsearch.search(waves(32), "ring", tol=0.1, max_fits=40, workers=0, run_dir=tmp_path)
    monkeypatch.setattr(state_file, "ENGINE_VERSION", state_file.ENGINE_VERSION + 1)
    numbers = [row.generation for row in tnsearch.resume(tmp_path, max_fits=60).generations]
    assert numbers == list(range(len(numbers)))
    assert len(numbers) > len(first.generations) > 1
