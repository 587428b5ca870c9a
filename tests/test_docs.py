"""The manual's examples work, its links lead somewhere, and its reference tables are whole."""

import itertools
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest

import gravimeter
from bench import rig
from bench.recordings import drops
from gravimeter import settings
from gravimeter.commands.main import commands
from gravimeter.core.meanings import FLAG_MEANINGS
from gravimeter.core.results import REASONS
from gravimeter.protocol import messages

ROOT = Path(__file__).parent.parent
PAGES = {
    path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


def blocks(language):
    return [
        pytest.param(code, id=f"{page}-{place}")
        for page, text in sorted(PAGES.items())
        for place, code in enumerate(re.findall(rf"(?ms)^```{language}\n(.*?)^```", text), 1)
    ]


def every_command(group=commands):
    yield group
    for command in getattr(group, "commands", {}).values():
        yield from every_command(command)


def check_options(line):
    """Raises click.UsageError unless the command would take them."""
    command, words = commands, shlex.split(line.partition(" > ")[0])[1:]
    while isinstance(command, click.Group):
        command = command.commands[words.pop(0)]
    given = command.make_context(command.name, words).params
    if "config" in given:
        given = {name: given[name] for name in settings.declared() if given.get(name)}
        settings.build(given)


@pytest.mark.parametrize("code", blocks("sh"))
def test_shell_examples_run(run, tmp_path, code):
    for line in code.splitlines():
        line, _, target = line.partition(" > ")
        program, *words = shlex.split(line)
        printed = run(words).stdout
        assert (program, bool(printed)) == ("gravimeter", True)
        if target:
            (tmp_path / target).write_text(printed, "utf-8")


@pytest.mark.parametrize("code", blocks("console"))
def test_worked_examples_print_what_the_manual_shows(run, code):
    for line, printed in re.findall(r"(?ms)^\$ gravimeter (.*?)\n(.*?)(?=^\$ |\Z)", code):
        assert run(shlex.split(line)).stdout == printed


def test_examples_that_need_hardware_have_valid_options():
    lines = [line for block in blocks("bash") for line in block.values[0].splitlines()]
    lines = [line for line in lines if line.startswith("gravimeter ")]
    assert len(lines) > 10
    for line in lines:
        check_options(line)


@pytest.mark.parametrize("command", [*every_command()], ids=lambda command: command.name)
def test_every_command_has_help_with_an_example(command):
    examples = re.findall(r"(?m)^ +(gravimeter .*)", command.help)
    assert examples
    for line in examples:
        check_options(line)


@pytest.mark.parametrize(
    "code", [each for each in blocks("python") if "tcp:" not in each.values[0]]
)
def test_python_examples_run(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("code", [each for each in blocks("python") if "tcp:" in each.values[0]])
def test_subscriber_examples_get_a_group(code, pty, serve, tmp_path):
    service, subscriber = serve(pty.path)
    code = re.sub(r":(555[67])", lambda port: f":{service.port + int(port[1]) - 5556}", code)
    rng, output = np.random.default_rng(0), tmp_path / "printed"
    groups = (rig.frames(drops(rng, (1, 30)), number) for number in itertools.count(1))
    pty.write(next(groups))
    subscriber.until("group")
    with (
        output.open("wb") as file,
        subprocess.Popen([sys.executable, "-uc", code], stdout=file, cwd=tmp_path) as client,
    ):
        while client.poll() is None and b"\n" not in output.read_bytes():  # it may not listen yet
            pty.write(next(groups))
            subscriber.until("status")
        client.kill()
    seq, mean = output.read_text().split()[:2]
    assert float(mean) == subscriber.groups(int(seq))[int(seq) - 1]["mean"]


def test_the_wire_examples_are_one_drop(tmp_path):
    for line in re.findall(r'(?m)^\$DROP,\d.*|^\{"group.*', PAGES["instrument.md"]):
        (tmp_path / "capture").write_text(line + "\n")
        assert gravimeter.replay(tmp_path / "capture").mean == 980123456.78


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        assert (folder / target).exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", PAGES[Path(target or page).name].lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
    assert page == "README.md" or f"(docs/{page})" in PAGES["README.md"]


def test_every_setting_is_listed_as_it_is_declared():
    for name, setting in settings.declared().items():
        default = "" if setting.default in (None, (), {}) else f"`{json.dumps(setting.default)}`"
        assert f"| `{name}` | {default} | {setting.description}" in PAGES["settings.md"]


def test_every_field_flag_reason_and_method_is_described():
    fields = [name for kind in messages.TOPICS.values() for name in kind.__struct_fields__]
    names = [*FLAG_MEANINGS, *filter(None, REASONS), *list(settings.METHODS)[1:]]
    assert [name for name in fields if f"`{name}`" not in PAGES["protocol.md"]] == []
    assert [name for name in names if f"`{name}`" not in PAGES["methods.md"]] == []
