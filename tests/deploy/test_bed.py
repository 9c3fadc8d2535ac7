"""`beliefgate deploy` from end to end, in the test bed of conftest.py."""

import contextlib
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import beliefgate
from broker.keys import Keyring, key_text

pytestmark = pytest.mark.xdist_group("bed")

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = ("--set=world.size=20", "--set=link.mean_gap=5")
ENDLESS = (*SMALL, "--realtime", "--set=step_seconds=0.1")
# The product never dials beyond loopback without encryption. This does, with a token that is in order.
KEYLESS = """
import json, sys, zmq
socket = zmq.Context().socket(zmq.DEALER)
socket.routing_id, socket.probe_router = json.load(open(sys.argv[2]))["token"].encode(), 1
socket.connect(f"tcp://{sys.argv[1]}:7450")
print("answer" if socket.poll(2000) else "no answer")
"""


def await_joins(launcher, eventually):
    eventually(lambda: launcher.log.read_text().count(" joined ") >= 3 or launcher.poll() is not None, 120)
    assert launcher.poll() is None, launcher.log.read_text()


def test_install_reaches_every_host_and_is_safe_to_repeat(bed):
    assert bed.first_check.count("lacks nothing") == bed.first_check.count("is not installed") == 3
    verdicts = re.findall(r"\(pi.\): (\w+)", bed.first_install + bed.second_install)
    assert verdicts == ["installed", "already", "installed", "already"]
    assert bed.deploy("check")[0].count(f"beliefgate {beliefgate.__version__} is installed") == 3
    assert list(bed.folder(0).glob(f"cache/beliefgate/{bed.unseeded_kernels}/*.nbc"))


def tcp_payload(capture):
    """The bytes of each direction of each connection, from the span of its sequence numbers."""
    packets = subprocess.run(["tcpdump", "-nr", capture], capture_output=True, text=True).stdout
    spans = defaultdict(list)
    for flow, first, end in re.findall(r"IP (\S+ > \S+): .*?seq (\d+):(\d+)", packets):
        spans[flow] += int(first), int(end)
    return [max(numbers) - min(numbers) for numbers in spans.values()]


def test_a_run_with_faults_has_the_local_digest_and_the_bytes_of_a_capture(bed, eventually):
    faults = {20: ("kill", 1), 30: ("pause", 2), 60: ("restart", 1), 70: ("resume", 2)}
    scenario = bed.root / "faults.toml"
    scenario.write_text(
        'steps = 300\nworld.size = 20\nlink = {mean_gap = 5, netem = "loss 10%"}\n'
        + "".join(
            f'[[faults]]\nat = {at}\ndo = "{do}"\nagents = [{who}]\n' for at, (do, who) in faults.items()
        )
    )
    capture = bed.root / "radio.pcap"
    tcpdump = bed.spawn(
        *f"tcpdump -i lan -U --immediate-mode -s 96 -Z root -w {capture.name} tcp port 7451".split()
    )
    eventually(lambda: "listening" in tcpdump.log.read_text())
    output, log = bed.deploy("run", scenario, "--json", "--out", "record")
    remote, local = json.loads(output), beliefgate.run(scenario, in_process=True)
    assert (remote["digest"], remote["radio_bytes"]) == (local.digest, local.radio_bytes)
    assert local.merges > 0
    assert re.findall(r"\(pi1\).* joined .*journalled_steps=(\d+)", log) == ["0", "19"]
    assert local.digest in (bed.root / "record/run.json").read_text()
    assert bed.deploy("logs")[0].count("the mission is over") == 3
    with contextlib.suppress(AssertionError):  # tcpdump may be behind
        eventually(lambda: sum(tcp_payload(capture)) >= 0.99 * remote["socket_bytes"], 10)
    tcpdump.send_signal(signal.SIGINT)
    bed.finish(tcpdump)
    flows = tcp_payload(capture)
    assert len(flows) == 2 * 4, "three agents, one of them twice"
    assert sum(flows) == pytest.approx(remote["socket_bytes"], rel=0.01)
    assert b"CURVE" in capture.read_bytes()


def folder_bytes(folder):
    return sum(file.stat().st_size for file in folder.glob("*"))


def test_an_agent_searches_through_a_ten_second_cut_while_strangers_are_refused(bed, eventually):
    mission = *ENDLESS, "--set=steps=200", "--set=search.policy=vw-kl"
    launcher = bed.start("deploy", "run", "hosts.toml", *mission, "--json", "--out=cut")
    await_joins(launcher, eventually)
    key_file = bed.folder(0) / "agents/0/run.key"
    key = json.loads(key_file.read_text())
    assert key_file.stat().st_mode & 0o777 == 0o600
    commands = [command for machine in (bed.launcher, *bed.hosts) for command in machine.processes().values()]
    keys = {
        "not on the allow-list": json.dumps(key | {"secret": Keyring(curve=True).key(0).secret}),
        "claims to be agent 2, but has the key of agent 0": json.dumps(key),
        "key for another broker": key_text(Keyring(curve=True).key(2)),
    }
    journal = bed.folder(1) / "agents/1/run-journal"
    unstarted_bytes = folder_bytes(journal)
    eventually(lambda: folder_bytes(journal) != unstarted_bytes)
    with bed.cut(1):
        restore_at, strangers = time.monotonic() + 10, {}
        for number, (reason, text) in enumerate(keys.items()):
            (bed.root / f"{number}.key").write_text(text)
            arguments = "--id=2", f"--broker={bed.address}", f"--key={number}.key"
            strangers[reason] = bed.start("agent", *arguments, machine=bed.hosts[0])
        keyless = bed.spawn(sys.executable, "-c", KEYLESS, bed.address, key_file, machine=bed.hosts[0])
        time.sleep(max(0, restore_at - time.monotonic()))
    for reason, stranger in strangers.items():
        assert reason in bed.finish(stranger, 1)[1].splitlines()[-1]
    assert bed.finish(keyless)[0] == "no answer\n"
    output, log = bed.finish(launcher)
    summary = json.loads(output)
    assert [reason for reason in (*keys, "no key") if reason not in log] == []
    assert not any(secret in text for secret in (key["token"], key["secret"]) for text in (log, *commands))
    assert summary["unscheduled_deaths"] == []
    assert 1 in [silence["agent"] for silence in summary["silences"]]
    assert re.search(r"\(pi1\): ssh was cut.*\(pi1\): ssh is back", log, re.DOTALL)
    assert "searching on alone" in log
    assert np.load(bed.root / "cut/arrays.npz")["trail_cell"][1, 1:].min() >= 0, "it took every step"
    events = json.loads((bed.root / "cut/events.json").read_text())["agents"][1]
    merges = [event[1] for event in events if event[0] == "contact" and event[5]]
    assert max(np.diff([0, *merges])) >= 95, "it merged again after the cut"


def test_a_host_that_is_unreachable_at_the_start_is_named_and_nothing_starts(bed):
    bed.launcher.ip("route add unreachable 10.77.0.12")
    try:
        log = bed.deploy("run", status=1)[1]
    finally:
        bed.launcher.ip("route del unreachable 10.77.0.12")
    assert re.fullmatch(r"beliefgate: agent 2 \(pi2\): unreachable: .*\n", log)


def test_check_says_what_each_host_lacks(bed):
    lenient = "StrictHostKeyChecking no\nHost pi0\n  UserKnownHostsFile /dev/null\nHost *\n"
    (bed.root / "lenient").write_text(lenient + (bed.root / "ssh_config").read_text())
    hosts = (
        '"pi0", "stranger@pi1", {ssh = "pi1", python = "python9"}, {ssh = "pi2", folder = "/usr/lib"}, "pi2"'
    )
    (bed.root / "poor.toml").write_text(f'ssh_config = "lenient"\nhosts = [{hosts}]')
    lines = bed.deploy("check", inventory="poor.toml", status=1)[0].splitlines()
    causes = (
        "host key is unknown",
        "refused the login",
        "lacks Python 3.11",
        "may write to",
        "lacks nothing",
    )
    assert [cause in line for cause, line in zip(causes, lines, strict=True)] == [True] * 5, lines


def test_a_host_with_another_version_is_refused_by_name(bed):
    assert f"(pi1): it has beliefgate 0.0.9 abc, and this machine has {beliefgate.__version__}" in bed.refusal


def test_status_and_stop_and_a_killed_launcher_with_the_users_own_code(bed, eventually):
    for name in ("rover.py", "own_parts.py"):
        shutil.copy(EXAMPLES / name, bed.root)
    own = "--set=platform=rover:Rover", "--set=search.gate=own_parts:majority_gate"
    launcher = bed.start("deploy", "run", "hosts.toml", *ENDLESS, *own, "--set=world.last_seen=[9,9]")
    await_joins(launcher, eventually)
    assert bed.deploy("status")[0].count(": running, process") == 3
    assert bed.deploy("run", status=1)[1].count("already running") == 3
    assert bed.deploy("stop", inventory="first.toml")[0] == "agent 0 (pi0): stopped\n"
    assert "rover 0: motors off" in (bed.folder(0) / "agents/0/log").read_text()
    launcher.kill()
    eventually(lambda: not bed.leftovers())
    assert bed.deploy("stop")[0].count("not running") == 3
    assert "rover 2: motors off" in bed.deploy("logs")[0]


def test_ctrl_c_stops_the_agents(bed, eventually):
    launcher = bed.start("deploy", "run", "first.toml", *ENDLESS)
    eventually(lambda: " joined " in launcher.log.read_text())
    launcher.send_signal(signal.SIGINT)
    bed.finish(launcher, 130)
    assert "not running" in bed.deploy("status", inventory="first.toml")[0]


def test_units_verify_and_their_command_joins_a_broker(bed, eventually):
    if shutil.which("systemd-analyze") is None:
        pytest.skip("systemd-analyze is not installed")
    bed.deploy("enable", inventory="first.toml")
    unit, calls = bed.root / "pi0/units/beliefgate-agent-0.service", bed.home(0) / "systemctl.log"
    text = unit.read_text()
    assert {"User=pi", "Restart=always", "WantedBy=multi-user.target"} <= set(text.splitlines())
    assert text in bed.deploy("enable", "--show", inventory="first.toml")[0]
    assert f"enable --quiet {unit.name}\nrestart {unit.name}" in calls.read_text()
    inside = "ssh", "-F", "ssh_config", "pi0"
    verify = bed.spawn(*inside, "systemd-analyze", "verify", f"/etc/systemd/system/{unit.name}")
    assert bed.finish(verify) == ("", "")
    command = re.search(r"ExecStart=(.*)", text.replace("\\\n", ""))[1]
    environment = re.search(r"Environment=(.*)", text)[1]
    agent = bed.spawn(*inside, f"env {environment} {command}")
    eventually(lambda: "waiting for the broker" in agent.log.read_text())
    assert "starts at boot" in (status := bed.deploy("status", inventory="first.toml")[0])
    assert "running under systemd" in status
    broker = bed.start("broker", "--listen", bed.address, "--set=agents=1", "--set=steps=50", "--json")
    assert json.loads(bed.finish(broker)[0])["steps"] == 50
    bed.finish(agent)
    assert list(bed.folder(0).glob("agents/0/service-journal/*")) == []
    assert "disabled" in bed.deploy("disable", inventory="first.toml")[0]
    assert not unit.exists()
