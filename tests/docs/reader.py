"""Follows a page from top to bottom as its reader would, in a folder that holds a copy of examples/.

| A block | What is done |
| --- | --- |
| starts with a comment that is a file's name | It is saved as that file. If it is `toml`, the next row applies too |
| `toml` | An inventory is checked. A scenario is run in-process |
| `python` | It is run as it stands |
| `sh`, or no language | Each line is one simple command, which the method of its name carries out |
| `text` | After a command it is output, whose first line must have been printed |

Commands are shrunk by `_shrink`. Those that need other hosts, install or take minutes are only parsed. A command or a
language that has no rule here fails the test.
"""

import contextlib
import importlib
import io
import json
import os
import re
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import typer

import beliefgate
from beliefgate.cli import make_app
from beliefgate.scenario_file import parse_settings
from deploy.inventory import Inventory
from tests.docs.pages import ROOT, commands_in

STEPS = 100
_FILE_NAME = re.compile(r"# (\w+\.\w+)\n")
CLI = typer.main.get_command(make_app())


def find_command(words):
    """The subcommand that these words start with, and the words after it."""
    command = CLI
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        assert words[0] in command.commands, f"there is no command {words[0]}"
        command, words = command.commands[words[0]], words[1:]
    return command, words


def _parse(words):
    """Has the real command line read these words, and checks their scenario. Returns the values by option."""
    command, rest = find_command(words)
    given = command.make_context(words[0], list(rest)).params
    values = {parameter.opts[0].lstrip("-"): given[parameter.name] for parameter in command.params}
    if "set" in values:
        values["set"] = parse_settings(values["set"] or ())
        values["scenario"] = beliefgate.load_scenario(values.get("scenario"), values["set"])
    return values


def _shrink(name, values):
    """Options that make a command short. The last of a repeated option holds."""
    if name == "chaos":
        return ["--runs=2"]
    if name not in ("run", "compare", "sweep", "broker"):
        return []
    options = [f"--set=steps={STEPS}"]
    if values.get("realtime"):
        options += ["--set=step_seconds=0.005"]
    elif "in-process" in values:
        options += ["--in-process"]
    if name == "compare":
        options += ["--seeds=2"]
    if name == "sweep":
        options += ["--workers=1", "--set=sweep.trials=2"]
        for place, (key, axis) in enumerate(values["scenario"].sweep.axes.items()):
            if key not in values["set"] and not isinstance(axis[0], dict):
                options += [f"--set=sweep.axes.{key}={json.dumps(axis[: 1 if place else 2])}"]
    return options


class Reader:
    def __init__(self, ports, eventually):
        self._port, self._radio_port = ports  # in place of the default ones
        self.address = f"127.0.0.1:{self._port}"
        self._eventually = eventually
        self._stack = contextlib.ExitStack()
        self._background = []
        self._is_background = False
        self._printed = io.StringIO()

    def follow(self, blocks):
        with self._stack, contextlib.redirect_stdout(self._printed):
            for language, text in blocks:
                self._block(language or "sh", text)
            for name, process in self._background:
                if name != "agent":  # an agent ends with its broker; the others are stopped as by Ctrl-C
                    process.terminate()
                assert process.wait() in (0, 130), f"beliefgate {name} failed in the background"

    def _block(self, language, text):
        if named := _FILE_NAME.match(text):
            Path(named[1]).write_text(text, encoding="utf-8")
        if language == "toml":
            self.toml(text)
        elif named:
            return
        elif language == "python":
            exec(compile(text, "<block>", "exec"), {"__name__": "__main__"})
        elif language == "text":
            printed = [line.split() for line in self._printed.getvalue().splitlines()]
            assert not printed or text.splitlines()[0].split() in printed, f"this was not printed: {text}"
        else:
            assert language == "sh", f"no rule for a block of {language}"
            for words in commands_in(text):
                self.command(words)

    def toml(self, text):
        data = tomllib.loads(text)
        if "hosts" in data:
            Inventory.model_validate(data)
            return
        steps = max([STEPS, *(fault["at"] for fault in data.get("faults", ()))])
        beliefgate.run(beliefgate.load_scenario(data), {"steps": steps}, in_process=True)

    def command(self, words):
        self._is_background = words[-1] == "&"
        program, *rest = words[:-1] if self._is_background else words
        assert hasattr(self, f"_do_{program}"), f"no rule for the command {program}"
        getattr(self, f"_do_{program}")(*rest)

    def _do_beliefgate(self, *words):
        name, values = words[0], _parse(words)
        if name == "deploy" or values.get("scheduler") or not values.get("listen", "127.").startswith("127."):
            return
        if name == "agent":
            words += ("--broker", self.address)
        if name == "broker":
            words += ("--listen", self.address, f"--radio-port={self._radio_port}")
        if self._is_background:
            process = subprocess.Popen([sys.executable, "-P", "-m", "beliefgate", *words])
            self._stack.enter_context(process)
            self._stack.callback(process.kill)
            self._background.append((name, process))
            if name == "broker":
                self._eventually(self._is_the_broker_listening)
            return
        if name == "fault":
            self._eventually(self._is_a_run_live)
        assert not CLI.main([*words, *_shrink(name, values)], standalone_mode=False), f"{words} failed"

    def _is_the_broker_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def _is_a_run_live(self):
        assert any(process.poll() is None for _, process in self._background), "no run was started"
        return any(path.is_socket() for path in Path(os.environ["XDG_RUNTIME_DIR"]).rglob("*"))

    def _do_cd(self, folder):
        os.chdir(folder)

    def _do_pytest(self, *words):
        alone = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *words], env=alone, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def _do_dask(self, role, *words):
        importlib.import_module(f"distributed.cli.dask_{role}").main.make_context(role, list(words))

    def _do_make(self, target):
        subprocess.run(["make", "--dry-run", target], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)

    def _do_source(self, script):
        assert script == ".venv/bin/activate"

    def _do_pip(self, *words):
        check_extras(" ".join(words))

    def _do_python(self, script, *words):
        check_script(script, words)


def check_extras(command):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    for extras in re.findall(r"\[(.*)\]", command):
        assert set(extras.split(",")) <= project["optional-dependencies"].keys(), f"no such extra: {command}"


def check_script(script, words):
    """A benchmark takes minutes, so it only has to be there and to name these options."""
    source = (ROOT / script).read_text(encoding="utf-8")
    for option in (word for word in words if word.startswith("--")):
        assert option in source, f"{script} has no {option}"
