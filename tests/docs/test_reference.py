"""The reference leaves nothing out."""

import inspect

import pytest
import typer

import tnsearch
from tests.docs.manual import code_words
from tnsearch import cli


def commands(group):
    for name, command in group.commands.items():
        yield pytest.param(name, command, id=name)
        if hasattr(command, "commands"):
            yield from commands(command)


def test_every_public_name():
    assert set(tnsearch.__all__) - code_words("docs/api.md") == set()


@pytest.mark.parametrize("name", ["search", "resume", "fit"])
def test_every_option(name):
    options = set(inspect.signature(getattr(tnsearch, name)).parameters)
    assert options - code_words("docs/api.md") == set()


APP = typer.main.get_command(cli.app)


@pytest.mark.parametrize(("name", "command"), [("tnsearch", APP), *commands(APP)])
def test_every_command_and_flag(name, command):
    words = code_words("docs/command.md")
    flags = [
        {flag for flag in (*option.opts, *option.secondary_opts) if flag.startswith("--")}
        for option in command.params
    ]
    assert name in words
    assert [spellings for spellings in flags if spellings and not spellings & words] == []


def test_every_flag_of_the_tables():
    from problems.__main__ import _parser

    flags = [set(action.option_strings) for action in _parser()._actions]
    words = code_words("docs/tables.md")
    assert [spellings for spellings in flags if spellings and not spellings & words] == []
