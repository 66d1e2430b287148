from pathlib import Path

import numpy as np
import pytest

from problems.qubits.data import markov_chain


@pytest.fixture(autouse=True)
def survey(x):
    """t.csv: the chain a, b, c, d, with its columns shuffled."""
    bits = markov_chain(np.random.default_rng(0), 500, 4)[:, [2, 0, 3, 1]]
    cells = np.array(["no", "yes"])[bits]
    np.savetxt("t.csv", cells, "%s", ",", header="c,a,d\x1b[2J,=b", comments="")


def test_seriate_prints_and_writes_the_order(command):
    call = command("seriate t.csv --out s.csv")
    assert r"'a', '=b', 'c', 'd\x1b[2J'" in call.out
    assert "stable" in call.out
    assert Path("s.csv").read_text().startswith("a,'=b,c,d")
    assert command("seriate s.csv --json").json["order"] == [0, 1, 2, 3]
    assert command("seriate t.csv --topology 0-1,1-2,1-3 --json").code == 0


def test_seriate_takes_a_labelled_similarity(command):
    Path("w.csv").write_text(",p,q,r\np,1,0.1,0.8\nq,0.1,1,0.5\nr,0.8,0.5,1\n")
    assert command("seriate w.csv --similarity --json").json["ordered_names"] == ["p", "r", "q"]


def test_a_model_is_fitted_scored_and_sampled(command):
    fitted = command("born fit t.csv --out m.npz --validation t.csv --json").json
    assert (fitted["order"], fitted["kl_divergence"] < 1e-4) == ([1, 3, 0, 2], True)
    assert command("born score m.npz t.csv --json").json["log_likelihood"] == fitted["validation"]
    assert command("born sample m.npz --count 7 --out new.csv").code == 0
    assert len(command("born score m.npz new.csv --each").out.split()) == 7
    assert "[3, 2, 1, 0]" in command("born fit t.csv -o m.npz --force --order 3,2,1,0").out


def test_an_unseen_category_is_refused_in_one_line(command):
    command("born fit t.csv --out m.npz")
    rows = Path("t.csv").read_text().splitlines()
    Path("new.csv").write_text("\n".join([*rows, "7,7,7,7"]))
    assert command("born score m.npz new.csv").refused("not in training")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("seriate absent.csv", "absent.csv"),
        ("seriate x.npy", "shape is (4, 4, 4, 4)"),
        ("seriate t.csv --out t.csv --force", "name of an input"),
        ("seriate t.csv --topology rign", "'ring'"),
        ("seriate t.csv --similarity", "square"),
        ("born fit t.csv --out m.csv", ".npz"),
        ("born fit t.csv --out absent/m.npz", "no folder"),
        ("born fit t.csv --out m.npz --max-rank 0", "max_rank"),
        ("born score t.csv t.csv", "Born machine"),
    ],
)
def test_bad_input_is_one_line(command, line, cause):
    assert command(line).refused(cause)
