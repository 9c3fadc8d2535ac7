"""Processes and the in-process driver give one run, and the bytes are those on the wire."""

import asyncio
import contextlib
import json
import select
import socket
import threading

import numpy as np
import psutil
import pytest

import beliefgate

SMALL = {"world.size": 40, "steps": 400}


@pytest.mark.parametrize(
    "values",
    [
        {"world.size": 100, "steps": 2500},
        {"link.netem": "loss 20%"},
        {"link.netem": "loss 10%", "search.policy": "vw-kl", "world.target": "evasive", "agents": 5},
        {"link.netem": "loss 30%", "search.codec": "delta", "link.mtu": 32, "world.size": 12},
        {"search.policy": "full-comm", "steps": 60},
        {"search.policy": "silent", "agents": 1},
        {"search.policy": "arith", "world.size": 400, "steps": 60},  # a map of several ZeroMQ messages
    ],
    ids=str,
)
def test_both_drivers_and_a_second_run_agree(play, values):
    local, first, second = (play(SMALL | values, processes) for processes in (False, True, True))
    assert {key: first[key] for key in local} == local.summary
    assert (second.digest, second.radio_bytes, second.socket_bytes) == (
        first.digest,
        first.radio_bytes,
        first.socket_bytes,
    )
    assert first.digest != play(SMALL | values | {"seed": 2}).digest


def test_watching_a_run_does_not_change_it(play):
    values = SMALL | {
        "link.netem": "loss 20% delay 300ms",
        "link.window_seconds": 5.0,
        "world.target": "corner",
    }
    with beliefgate.Session(values, in_process=True) as session:
        session.chunk_steps = 1
        session.watchers.append(lambda watched: watched.collect(view=True))
        assert session.finish().summary == play(values).summary


def test_the_summary_is_what_the_beliefs_show_step_by_step():
    with beliefgate.Session(
        {"world.size": 20, "steps": 120, "link.mean_gap": 10}, in_process=True
    ) as session:
        beliefs, spent = [], []
        for step in range(1, 121):
            session.advance_to(step)
            beliefs.append([session.agent(agent).belief.ravel() for agent in range(3)])
            spent.append(session.ledger()["radio_bytes"])
        result = session.finish()
    trail = result.history.trail
    target = trail["target"][0, 1]
    on_target = np.array(beliefs)[:, :, target]
    assert result.quality == pytest.approx(on_target.mean(), rel=1e-6)
    assert result.surprise_bits == pytest.approx(np.minimum(-np.log2(on_target), 40).mean(), rel=1e-5)
    assert result.team_knows_step == np.flatnonzero((on_target >= 0.5).all(axis=1))[0] + 1
    assert (
        result.found_step == np.flatnonzero(((trail["cell"] == target) & (trail["look"] == 1)).any(axis=0))[0]
    )
    assert result.radio_bytes_to_discovery == spent[result.found_step - 2]


@contextlib.contextmanager
def counting_relay(port):
    """Passes TCP on to a loopback port. Yields its own port, and a list whose sum is the bytes passed."""
    counts, stop = [], threading.Event()

    def pump(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
                counts.append(len(data))

    def accept(stack):
        while not stop.is_set():
            if select.select([server], [], [], 0.05)[0]:
                pair = stack.enter_context(server.accept()[0]), socket.create_connection(("127.0.0.1", port))
                stack.enter_context(pair[1])
                for ends in (pair, pair[::-1]):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server, contextlib.ExitStack() as stack:
        thread = threading.Thread(target=accept, args=(stack,))
        thread.start()
        try:
            yield server.getsockname()[1], counts
        finally:
            stop.set()
            thread.join()


@pytest.mark.parametrize("threshold", [0.6, 0.0], ids=["maps", "entropies alone"])
def test_started_by_hand_in_any_order_a_relay_counts_exactly_the_socket_bytes(
    start_cli, free_port, play, threshold
):
    values = SMALL | {"agents": 2, "link.netem": "loss 10%", "search.threshold": threshold}
    settings = [word for key, value in values.items() for word in ("--set", f"{key}={value}")]
    address, radio_port = f"127.0.0.1:{free_port()}", free_port()
    with counting_relay(radio_port) as (relay_port, counts):

        def start_agent(agent):
            return start_cli(
                "agent", "--id", agent, "--broker", address, "--radio", f"127.0.0.1:{relay_port}"
            )

        early = start_agent(0)
        assert "waiting for the broker" in early.stderr.readline()
        broker = start_cli("broker", *settings, "--listen", address, "--radio-port", radio_port, "--json")
        assert "Listening" in broker.stderr.readline()
        late = start_agent(1)
        summary = json.loads(broker.communicate(timeout=200)[0])
        assert [process.wait(30) for process in (broker, early, late)] == [0, 0, 0]
    assert sum(counts) == summary["socket_bytes"] > summary["radio_bytes"]
    assert summary["digest"] == play(values).digest
    assert ("map" in summary["radio_bytes_by_kind"]) == (threshold > 0)


async def test_the_async_form_leaves_the_loop_free_and_gives_the_same_run(play):
    running, naps = asyncio.ensure_future(beliefgate.run_async(SMALL)), 0
    while not running.done():
        await asyncio.sleep(0.01)
        naps += 1
    assert running.result().digest == play(SMALL).digest
    assert naps > 5


async def test_cancelling_the_async_form_ends_its_processes():
    def started():
        return [child for child in psutil.Process().children(recursive=True) if child not in before]

    before = psutil.Process().children(recursive=True)
    running = asyncio.ensure_future(beliefgate.run_async({"steps": 2_000_000}))
    while len(processes := started()) < 5 and not running.done():
        await asyncio.sleep(0.05)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert not [process for process in psutil.wait_procs(processes, 10)[1] if process.status() != "zombie"]
