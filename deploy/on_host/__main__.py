"""`python -m deploy.on_host VERB AGENT ...`, as the launcher runs it over ssh."""

import sys
from pathlib import Path

from deploy.on_host.attendant import Attendant
from deploy.on_host.berth import Berth
from deploy.on_host.keeper import keep
from deploy.on_host.wishes import PAUSED, RUNNING


def status(berth: Berth) -> None:
    if pid := berth.pid():
        fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        state = PAUSED if "stopped" in fields["State"] else RUNNING
        print(f"{state}, process {pid}, {int(fields.get('VmRSS', '0').split()[0]) >> 10} MiB resident")
    elif berth.is_alive():
        print("running under systemd")
    else:
        print(f"not running; it last {berth.ending()}" if berth.read("granted") else "not running")


def stop(berth: Berth) -> None:
    with berth.locked("change"):
        was_alive = berth.is_alive()
        berth.finish()
    if berth.is_alive():
        sys.exit("it is still running")
    print("stopped" if was_alive else "not running")


if __name__ == "__main__":
    berth = Berth(sys.argv[2])
    match sys.argv[1], *sys.argv[3:]:
        case "attend", log_offset:
            Attendant(berth, int(log_offset)).attend()
        case "keep", lease_seconds, lock, *arguments:
            keep(berth, float(lease_seconds), int(lock), arguments)
        case ["status"]:
            status(berth)
        case ["stop"]:
            stop(berth)
