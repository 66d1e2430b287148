import inspect
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tnsearch
from tnsearch.cli import searches


def test_json_is_the_saved_result(search, x):
    call = search("x.npy --topology tt --tol 1e-10 --json")
    [run] = Path("runs").iterdir()
    result = tnsearch.load(run / "result.npz")
    assert call.code == 0
    assert call.json == {**result.summary(), "path": str(run)}
    assert result.params == 48
    np.testing.assert_allclose(result.reconstruct(), x, atol=1e-9)
    assert "48 params" in call.err
    assert "\x1b" not in call.err


def test_every_library_option_has_a_flag():
    library = set(inspect.signature(tnsearch.search).parameters)
    flags = set(inspect.signature(searches.search).parameters)
    assert library - flags == {"x", "run_dir", "progress"}


def test_options_reach_the_library(search):
    call = search(
        "x.npy --topology 0-1,1-2,2-3 --seeds 0,1,2,3 --seeds 3,1,2,0 --max-rank 3 --ratio 4 "
        "--tensorize 4x4x4x4 --no-seriation --no-screening --population 3 --seed 5 "
        "--time-limit 60 --out run"
    )
    expected = {
        "topology": [[0, 1], [1, 2], [2, 3]],
        "seeds": [[0, 1, 2, 3], [3, 1, 2, 0]],
        "max_rank": 3,
        "ratio": 4,
        "tensorize": "4x4x4x4",
        "seriation": False,
        "screening": False,
        "population": 3,
        "seed": 5,
        "time_limit": 60,
        "max_fits": 6,
        "workers": 0,
    }
    options = json.loads(Path("run/run.json").read_text())["options"]
    assert call.code == 0
    assert {name: options[name] for name in expected} == expected


def test_flags_win_over_the_toml_file(search):
    Path("options.toml").write_text('topology = "tt"\ntol = 1e-8\nseed = 3\n')
    first = search("x.npy --config options.toml --json").json
    second = search("x.npy --config options.toml --seed 4 --max-params 20 --json").json
    assert (first["topology"], first["seed"], first["params"]) == ("tt", 3, 48)
    assert (second["topology"], second["seed"], second["params"]) == ("tt", 4, 16)


def test_a_missed_goal_exits_with_3(search):
    call = search("x.npy --topology tt --tol 1e-6 --max-rank 1")
    assert call.code == 3
    assert "was not met" in call.out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent.npy", "absent.npy: No such file"),
        ("nan.npy", "NaN"),
        ("cut.npy", "cut.npy"),
        ("two.npz", "'a' (4, 4, 4, 4)"),
        ("complex.npy --dtype float16", "complex"),
        ("x.npy --topology rign", "did you mean 'ring'"),
        ("x.npy --topology peps:2x3", "order 4"),
        ("x.npy --tol 0.1 --ratio 3", "conflicting"),
        ("x.npy --tol much", "--tol"),
        ("x.npy --topology tt --order 0,1,1,3", "each mode once"),
        ("x.npy --topology tt --order a,b", "--order"),
        ("x.npy --workers many", "workers"),
        ("x.npy --workers auto --address nonsense", "HOST:PORT"),
        ("x.npy --grey", "images"),
        ("x.npy --dtype int8", "float16"),
        ("x.npy --config absent.toml", "absent.toml"),
        ("x.npy --start x.npy", "x.npy"),
        ("x.npy --out x.npy", "x.npy"),
    ],
)
def test_bad_input_is_one_line_and_leaves_no_folder(search, x, line, cause):
    np.save("nan.npy", np.where(x > 0.9, np.nan, x))
    np.save("complex.npy", x * 1j)
    np.savez("two.npz", a=x, b=x)
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:300])
    assert search(line).refused(cause)
    assert not Path("runs").exists()


def test_a_run_folder_is_never_overwritten(search):
    search("x.npy --out run")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    assert search("x.npy --out run --dtype float16").refused("already holds a run")
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before


def test_names_stay_text(search, x):
    np.savez("[bold]x.npz", **{"[red]a\x1b[2J": x, "b": x})
    assert search("[bold]x.npz").refused(r"'[red]a\x1b[2J'")
    assert search("", "\x1b[2J\n.npy").refused(r"\x1b[2J\n.npy")
    call = search("[bold]x.npz --key", "[red]a\x1b[2J", "--out", "[/]\x1b[2J")
    assert r"[/]\x1b[2J" in call.err
    assert "\x1b" not in call.out + call.err


def test_image_options(search, picture):
    search("photo.png --grey --resize 16 --out square")
    search("photo.png --resize 8x12 --out small")
    assert tnsearch.load("square").shape == (16, 16)
    assert tnsearch.load("small").shape == (8, 12, 3)


def test_rounded_cores_are_saved_with_their_error(search, x):
    summary = search("x.npy --topology tt --tol 0.01 --dtype float16 --out run --json").json
    result = tnsearch.load("run")
    assert summary["nbytes"] == 2 * summary["params"] == result.nbytes
    error = np.linalg.norm(result.reconstruct() - x) / np.linalg.norm(x)
    assert summary["error"] == pytest.approx(error, rel=0.01)


def test_resume_and_start(command, search, noise):
    first = search("noise.npy --topology ring --ratio 4 --out run --json").json
    resumed = command("resume run --max-fits 12 --json").json
    whole = search("noise.npy --topology ring --ratio 4 --max-fits 12 --json").json
    assert (first["fits"], resumed["fits"], resumed["error"]) == (6, 12, whole["error"])
    onward = search("noise.npy --topology ring --ratio 4 --start run --json").json
    assert onward["error"] <= resumed["error"] + 1e-6
    assert command("resume .").refused("not a run")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_best_so_far(command, noise, number):
    line = "-m tnsearch search noise.npy --ratio 4 --workers 0 --time-limit 60 --out run --json"
    with subprocess.Popen(
        [sys.executable, *line.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr.readline() == "Run folder: run\n"
        process.send_signal(number)
        out, err = process.communicate()
    assert process.returncode == 130
    assert "tnsearch resume run" in err
    assert json.loads(out)["stop_reason"] == "interrupted"
    assert command("show run --json").json == json.loads(out)


def test_fit_a_saved_structure(command, search):
    search("x.npy --topology tt --tol 1e-8 --out run")
    other = np.cos(np.indices((4, 4, 4, 4)).sum(0))
    np.save("other.npy", other)
    call = command("fit other.npy run --json")
    result = tnsearch.load(call.json["path"])
    assert result.structure == tnsearch.load("run").structure
    np.testing.assert_allclose(result.reconstruct(), other, atol=1e-8)
    assert command("fit other.npy run --out run/result.npz --force").refused("never replaced")


def test_fit_a_given_structure(command, picture):
    assert command("fit x.npy --topology tt --ranks 2,3,2 --order 1,0,3,2 -o a.npz").code == 0
    structure = tnsearch.load("a.npz").structure
    assert (structure.ranks, structure.modes) == ((2, 3, 2), ((1,), (0,), (3,), (2,)))
    call = command("fit photo.png --topology tt --ranks 2 --tensorize auto --dtype float32 --json")
    assert call.json["nbytes"] == 4 * call.json["params"]
    assert tnsearch.load(call.json["path"]).shape == picture.shape


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "either"),
        ("--topology tt", "either"),
        ("run --ranks 2", "either"),
        ("--topology tt --ranks 2,2", "3 bonds"),
        ("--topology tt --ranks 0", "1 or more"),
        ("--topology tt --ranks 100000", "largest core"),
        ("--topology auto --ranks 2", "not one graph"),
        ("--topology tt --ranks 2 --order 0,1", "modes 0 to 3"),
        ("--topology tt --ranks 2 --out folder", ".npz"),
    ],
)
def test_fit_refuses(command, line, cause):
    assert command(f"fit x.npy {line}").refused(cause)
    assert not Path("runs").exists()
