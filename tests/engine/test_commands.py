"""What every command has in common."""

import json
import os
import shlex
import subprocess
import sys

import click
import pytest
from tests.packs.sources import write_pack

from rulewright.cli.main import main


def commands(group=main, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from commands(command, (*path, name)) if isinstance(command, click.Group) else [((*path, name), command)]


def test_every_command_reports_bad_usage_in_one_form(cli):
    for path in [(), *(path for path, _ in commands())]:
        done = cli(*path, "--no-such-flag")
        assert (done.code, done.out) == (2, ""), path
        assert done.err.startswith("error[usage]: ") and f"{' '.join(path)} --help" in done.err


def test_every_flag_is_explained():
    flags = [(path, each) for path, command in commands() for each in command.params if isinstance(each, click.Option)]
    assert [(path, flag.name) for path, flag in flags if not flag.help] == []


def test_a_mistyped_command_gets_a_suggestion(cli):
    done = cli("pul", "acme/desk")
    assert done.code == 2 and 'Did you mean "pull"?' in done.err


@pytest.mark.parametrize("command", ["test", "validate", "inspect", "vet"])
def test_json_names_a_pack_in_one_way(cli, tmp_path, command):
    told = json.loads(cli(command, write_pack(tmp_path), "--format", "json").out)
    assert (told["name"], told["version"]) == ("acme/desk", "1.0.0")


@pytest.mark.parametrize("folder", ["my pack", "support/reply", "{here}/desk"])
def test_each_suggested_command_works_as_it_is_printed(cli, tmp_path, monkeypatch, folder):
    def follow(done):
        done = cli(*shlex.split(done.err.rpartition(": rulewright ")[2]))
        assert done.code == 0, done.err
        return done.out

    folder, publishing = folder.format(here=tmp_path), ("--key", "acme.pem", "--registry", "team packs")
    assert "acme/desk" in follow(cli("init", "acme/desk", folder))
    cli("key", "new", "--out", "acme.pem")
    pushed = cli("push", follow(cli("push", folder, *publishing)).strip(), *publishing)
    monkeypatch.setenv("RULEWRIGHT_HOME", str(tmp_path / "another user"))
    assert follow(pushed).startswith("Locked")


def check_in_a_process(**more):
    command = [sys.executable, "-m", "rulewright", "check", "support/reply"]
    return subprocess.run(command, input="您好, a guaranteed refund".encode(), stderr=subprocess.PIPE, **more)


def test_output_is_utf8_whatever_the_locale():
    done = check_in_a_process(stdout=subprocess.PIPE, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stderr) == (1, b"")
    assert "您好" in done.stdout.decode()


def test_output_that_cannot_be_written_is_not_taken_for_a_failed_rule():
    with open(os.devnull) as read_only:  # noqa: PTH123
        done = check_in_a_process(stdout=read_only)
    assert done.returncode == 2 and done.stderr.startswith(b"error[system]: ")
