"""Every command in the manual is checked against the real parser, and the API's examples are run."""

import os
import re
import shlex
import subprocess
import sys

import pytest
import typer

from tests.manual.pages import PAGES, ROOT, blocks, prose
from tests.support.workflows import task, workflow
from workflows_app.cli.main import app

CLI = typer.main.get_command(app)
TARGETS = re.search(r"(?m)^\.PHONY: (.*)", (ROOT / "Makefile").read_text())[1].split()


def commands_in(page):
    scripts = [script.replace("\\\n", " ") for _, script in [*blocks(page, "sh"), *blocks(page, "yaml")]]
    lines = [*"\n".join(scripts).splitlines(), *re.findall(r"`((?:pullcord|make) [^`]+)`", prose(page))]
    rows = re.findall(r"(?m)^\| `([a-z]+ [^`]+)`", prose(page))
    lines += [f"pullcord {row}" for row in rows if row.split()[0] in CLI.commands]
    start = r"(?:^ *(?:- )?|\$\(|exec |-- )"
    return [found for line in lines for found in re.findall(rf"{start}((?:pullcord|make) [^|>#&)$]+)", line)]


def mistakes_in(line):
    program, *words = shlex.split(re.sub(r"[\[\]…]|\\$|\"$", "", line.strip()))
    if program == "make":
        return [word for word in words if "=" not in word and word not in TARGETS]
    command = CLI
    while (
        words
        and hasattr(command, "commands")
        and words[0] not in ("COMMAND", "--help")
        and words[0][0] != "-"
    ):
        if words[0] not in command.commands:
            return [words[0]]
        command = command.commands[words.pop(0)]
    known = {
        "--help",
        *(name for option in command.params for name in (*option.opts, *option.secondary_opts)),
    }
    unknown = [word for word in words if re.match("--?[a-z]", word) and word.partition("=")[0] not in known]
    return unknown + [word for word in words if word.startswith("examples/") and not (ROOT / word).exists()]


@pytest.mark.parametrize(
    ("line", "mistake"),
    [
        ("pullcord launch a.yaml", "launch"),
        ("pullcord token make", "make"),
        ("pullcord run a.yaml --dry", "--dry"),
        ("pullcord run examples/absent.yaml", "examples/absent.yaml"),
        ("make everything", "everything"),
    ],
)
def test_a_wrong_command_is_noticed(line, mistake):
    assert mistakes_in(line) == [mistake]


def test_the_commands_are_found():
    assert sum(len(commands_in(page)) for page in PAGES) > 100


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_commands_exist_and_its_scripts_parse(page):
    assert {line: wrong for line in commands_in(page) if (wrong := mistakes_in(line))} == {}
    for place, script in blocks(page, "sh"):
        assert subprocess.run(["bash", "-n"], input=script, text=True).returncode == 0, place


def test_the_api_by_curl(shell, server, namespace):
    opening, *later = (script for _, script in blocks(ROOT / "docs/api.md", "sh"))
    connect = f'API={server.url}/api/v1\nAUTH="Authorization: Bearer {server.token}"\nset -o pipefail\n'
    requests = opening.partition("\n\n")[2] + "".join(later)
    requests = requests.replace("namespace=default", f"namespace={namespace}")

    printed = shell(connect + requests)

    assert printed.startswith('"Succeeded"\ntrue\n')
    assert re.search(r"(?m)^([-0-9a-f]{36})\n\1$", printed), "a repeat gives the same run"
    assert printed.endswith('"run","Succeeded"]\n')


def test_the_socket_from_python(server, namespace):
    ((_, program),) = blocks(ROOT / "docs/api.md", "python")
    program = program.replace("127.0.0.1:8000", server.url.removeprefix("http://"))
    run = server.submit(workflow(task("main")), namespace)

    printed = subprocess.check_output(
        [sys.executable, "-c", program, run.id, server.token],
        env=os.environ | {"NO_PROXY": "127.0.0.1"},
        text=True,
        timeout=180,
    )

    assert printed.startswith("1 run Pending\n")
    assert printed.endswith(" run Succeeded\n")
