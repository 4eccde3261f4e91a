"""An option's one declaration reaches the command line, its help and the API."""

import inspect
import re

import click
import pytest
from click.testing import CliRunner

import sdd
from sdd.cli.main import COMMANDS, cli
from sdd.config.settings import Config

NAMES = [name for section in COMMANDS.values() for name in section]
WITHOUT_A_KEYWORD = {"as_json", "part", "following", "watch"}


@pytest.mark.parametrize("name", NAMES)
def test_each_flag_is_a_keyword_in_the_signature_or_a_setting(name):
    command = cli.get_command(click.Context(cli), name)
    flags = {option.name for option in command.params if isinstance(option, click.Option)}
    for function in (getattr(sdd, name), getattr(sdd, f"{name}_async", None)):
        if function:
            keywords = set(inspect.signature(function).parameters)
            assert flags - WITHOUT_A_KEYWORD <= keywords | set(Config.model_fields)


def test_a_misspelt_keyword_is_refused_by_a_function_that_reads_no_setting(project):
    with pytest.raises(sdd.UsageError, match="dryrun"):
        sdd.clean(cwd=project.repo, dryrun=True)


def test_help_leads_with_what_a_new_user_needs(project):
    def first_names(text, heading):
        section = text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]
        return re.findall(r"^  (?:-\w, )?(\S+)", section, re.M)

    commands = first_names(project.sdd("--help").stdout, "Start here")
    assert commands == ["demo", "init", "plan", "run", "status", "answer", "finish"]
    shown = project.sdd("run", "--help").stdout
    first = "--dry-run --detach --backend --jobs --lean --check --budget --json --help"
    assert first_names(shown, "Options") == first.split()
    for option in cli.get_command(click.Context(cli), "run").params:
        assert isinstance(option, click.Argument) or option.opts[0] in shown


def test_one_long_flag_does_not_move_every_description_to_another_line():
    shown = CliRunner().invoke(cli, ["run", "--help"]).stdout
    assert re.search(r"^  --json +Print one JSON object", shown, re.M)
    assert "  --require-green / --no-require-green\n" in shown
