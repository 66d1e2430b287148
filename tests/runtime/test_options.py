import inspect
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import typer

import tnsearch
from tnsearch import InputError, cli, read_options
from tnsearch.runtime.options import Options

EXAMPLES = sorted((Path(__file__).parents[2] / "runs").glob("*.toml"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tol": 0.1, "ratio": 2}, "conflicting goals"),
        ({"tol": float("nan")}, "tol must be finite"),
        ({"tol": -1}, "tol must be finite and 0 or more"),
        ({"tol": "0.1"}, "tol must be a number"),
        ({"penalty": True}, "penalty must be a number"),
        ({"max_params": 10.5}, "max_params must be a whole number"),
        ({"max_rank": 0}, "max_rank must be 1 or more"),
        ({"max_rank": True}, "max_rank must be a whole number"),
        ({"max_fits": float("inf")}, "max_fits must be a whole number"),
        ({"time_limit": 0}, "above 0"),
        ({"time_limit": float("nan")}, "finite"),
        ({"seed": -1}, "seed must be 0 or more"),
        ({"seed": None}, "seed must be a whole number"),
        ({"population": 0}, "population must be 1 or more"),
        ({"screening": "no"}, "True or False"),
        ({"workers": "all"}, "'auto' or a count"),
        ({"workers": -1}, "workers must be 0 or more"),
        ({"address": ""}, "address must be"),
        ({"topology": "rnig"}, "did you mean 'ring'"),
        ({"order": [0, 1]}, "order needs a fixed topology"),
        ({"topology": "tt", "order": [1, 2]}, "each mode once"),
        ({"topology": "tt", "order": "01"}, "a list of modes"),
        ({"topology": "tt", "order": [0, 1], "seeds": [[1, 0]]}, "give only one"),
        ({"seeds": [0, 1]}, "seeds must be a list of orders, each a list of modes"),
        ({"seeds": [[0, 2]]}, "each of the seeds must list each mode once"),
        ({"topology": "tt", "order": {0, 1}}, "a list of modes"),
        ({"tensorize": [4, 0]}, "a name or a shape"),
        ({"max_fits": 10**400}, "too large"),
        ({"tol": np.eye(3)}, "tol must be a number"),
        ({"tensorize": True}, "a name or a shape"),
        ({"maxrank": 3}, "did you mean 'max_rank'"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(InputError, match=cause) as caught:
        Options.of(**options)
    assert "\n" not in str(caught.value)


def test_wrong_names_and_types_are_type_errors_too():
    for options in ({"toll": 1}, {"tol": "1"}):
        with pytest.raises(TypeError):
            Options.of(**options)


def test_values_become_plain_data():
    given = Options.of(topology="TR", order=np.arange(3), max_fits=1e4, seriation=np.False_)
    assert repr(given) == repr(Options("ring", order=(0, 1, 2), max_fits=10_000, seriation=False))


def test_numpy_scalars_and_large_seeds_are_taken():
    given = Options(np.str_("tt"), tol=np.float32(0.5), max_rank=np.int8(3), seed=2**100)
    assert repr(given) == repr(Options("tt", tol=0.5, max_rank=3, seed=2**100))
    assert repr(Options(tol=0).tol) == "0.0"


@pytest.mark.parametrize("field", fields(Options), ids=lambda field: field.name)
def test_the_signature_the_docstring_and_the_command_show_every_option(field):
    assert inspect.signature(tnsearch.search).parameters[field.name].default == field.default
    assert f"\n    {field.name}: " in inspect.getdoc(tnsearch.search)
    command = typer.main.get_command(cli.app).commands["search"]
    assert field.name in [flag.name for flag in command.params]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples_run(path):
    x = np.sin(np.indices((12, 12, 4, 4)).sum(0))
    options = read_options(path) | {"max_fits": 5, "workers": 0}
    assert tnsearch.search(x, **options).error < 0.1


@pytest.mark.parametrize(
    ("text", "cause"),
    [("tol = ", "not a TOML file"), ("toll = 1", "did you mean 'tol'"), ("tol = -1", "0 or more")],
)
def test_a_bad_file_is_named(text, cause, tmp_path):
    (tmp_path / "x.toml").write_text(text)
    with pytest.raises(InputError, match=f"x.toml.*{cause}"):
        read_options(tmp_path / "x.toml")


def test_none_in_a_file_turns_tensorization_off(tmp_path):
    (tmp_path / "x.toml").write_text('tensorize = "none"')
    assert read_options(tmp_path / "x.toml") == {"tensorize": None}
