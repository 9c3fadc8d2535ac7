"""Each kind of job, as a command line and as the Python call that does the same. Files go in the working directory."""

import asyncio
import contextlib
import io
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from inputs import SEED, Values
from measuring import command_cost

import beliefgate
from beliefgate.chaos.replay import scenario_text


class Job(NamedTuple):
    """Good for one use, as it may fill a new folder."""

    words: list[str] | None  # None where there is no command
    call: Callable[[], object]


def new_folder() -> str:
    return tempfile.mkdtemp(dir=".")


def scenario_file(values: Values) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".toml", dir=".", delete=False) as file:
        file.write(scenario_text({"seed": SEED} | values))
    return file.name


def _public(name: str, *arguments: object, **options: object) -> None:
    """Looks the name up only when called, so that its libraries load in the process that is measured."""
    getattr(beliefgate, name)(*arguments, **options)


def _both(name: str, source: str, **options: object) -> Job:
    flags = {f"--{key.replace('_', '-')}": value for key, value in options.items() if value}
    words = [flag if value is True else f"{flag}={value}" for flag, value in flags.items()]
    return Job([name, source, *words], partial(_public, name, source, **options))


def _main(words: list[str]) -> None:
    from beliefgate.cli import make_app

    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        if make_app()(words, standalone_mode=False):
            raise RuntimeError(f"beliefgate {' '.join(words)} failed")


def command(*words: str) -> Job:
    """For a command with no public function, the call is the command's own, in a process that has loaded it."""
    return Job(list(words), partial(_main, list(words)))


def run(values: Values, in_process: bool = True, realtime: bool = False, record: bool = False) -> Job:
    out = new_folder() if record else None
    return _both("run", scenario_file(values), in_process=in_process, realtime=realtime, out=out)


def live(values: Values) -> Job:
    return command("run", scenario_file(values), "--realtime", "--view")


def compare(values: Values, seeds: int) -> Job:
    return _both("compare", scenario_file(values), seeds=seeds, in_process=True)


def chaos(runs: int) -> Job:
    return command("chaos", f"--runs={runs}", f"--seed={SEED}")


def sweep(values: Values) -> Job:
    return _both("sweep", scenario_file(values), out=new_folder())


def _on_cluster(values: Values) -> None:
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=False, **options) as cluster:
        beliefgate.sweep(scenario_file(values), out=new_folder(), scheduler=cluster.scheduler_address)


def cluster(values: Values) -> Job:
    """It includes starting a Dask scheduler and two workers."""
    return Job(None, partial(_on_cluster, values))


_made: dict[str, str] = {}


def _made_by(name: str, values: Values, *flags: str) -> str:
    """The folder that a command leaves. It is made once, outside any timing."""
    key = repr((Path.cwd(), name, values))
    if key not in _made:
        _made[key] = new_folder()
        command_cost(name, scenario_file(values), "--out", _made[key], *flags)
    return _made[key]


def report(values: Values) -> Job:
    return _both("report", _made_by("sweep", values))


def view(values: Values) -> Job:
    return command("view", _made_by("run", values, "--in-process"), "--no-open")


def export(values: Values) -> Job:
    return command("export", _made_by("run", values, "--in-process"), "--out", new_folder())


def _step_through(values: Values) -> None:
    with beliefgate.Session(values | {"seed": SEED}, in_process=True) as session:
        for step in range(1, values["steps"], 7):
            session.advance_to(step)
            session.agent(0)
        session.finish()


def session(values: Values) -> Job:
    """A user's test that looks at an agent every seventh step. A session keeps journals."""
    return Job(None, partial(_step_through, values))


async def _broadcast(packets: int, agents: int) -> None:
    network = beliefgate.Network({"agents": agents, "link.mean_gap": 0})
    async with network, contextlib.AsyncExitStack() as stack:
        sender, *others = [await stack.enter_async_context(network.radio(node)) for node in range(agents)]
        while len(await sender.linked()) < len(others):
            await asyncio.sleep(0.01)
        for _ in range(packets):
            sender.send(bytes(61))
            for radio in others:
                await asyncio.wait_for(radio.receive(), 60)


def _client(packets: int, agents: int) -> None:
    asyncio.run(_broadcast(packets, agents))


def client(packets: int, agents: int) -> Job:
    """One node broadcasts, and waits each time until all have the packet."""
    return Job(None, partial(_client, packets, agents))
