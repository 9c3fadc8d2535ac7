"""Live faults: a run on the wall clock listens on a Unix socket that only its user can reach."""

import contextlib
import json
import os
import socket
import socketserver
import stat
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from broker.hub import RunError
from netem.inputs import InputError

if TYPE_CHECKING:
    from beliefgate.session import Session

MAX_REQUEST_BYTES = 1 << 16
_TIMEOUT_SECONDS = 60


def _folder() -> Path:
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir()) / f"beliefgate-{os.getuid()}"
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise RunError(
            f"cannot make {folder} for live faults: {error.strerror}; set XDG_RUNTIME_DIR to a folder of yours"
        ) from error
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise RunError(f"{folder} must be a folder that only you can use")
    return folder


def read_fault(request: str | bytes) -> dict[str, Any]:
    """A fault's keys. Raises `InputError` if they are no JSON object."""
    try:
        keys = json.loads(request)
    except (ValueError, RecursionError):
        keys = None
    if not isinstance(keys, dict):
        raise InputError("a fault is a JSON object with the keys of [[faults]]")
    return keys


def _serve(session: "Session", request: bytes) -> dict[str, Any]:
    try:
        landing = session.submit(read_fault(request))
        try:
            landing.result(_TIMEOUT_SECONDS)
        finally:
            landing.cancel()  # a fault that was reported as failed must not land later
    except InputError as error:
        return {"refused": str(error)}
    except (RunError, TimeoutError) as error:
        return {"failed": str(error) or "the run did not answer"}
    return {"step": session.step}


@contextlib.contextmanager
def accept_faults(session: "Session") -> Iterator[str]:
    """Yields the run's name: this process's id, with a suffix if it has several runs."""

    class Handler(socketserver.StreamRequestHandler):
        timeout = _TIMEOUT_SECONDS

        def handle(self) -> None:
            if request := self.rfile.readline(MAX_REQUEST_BYTES):
                self.wfile.write(json.dumps(_serve(session, request)).encode())

    main = threading.current_thread() is threading.main_thread()
    path = _folder() / (str(os.getpid()) if main else f"{os.getpid()}-{threading.get_native_id()}")
    path.unlink(missing_ok=True)
    with socketserver.ThreadingUnixStreamServer(str(path), Handler) as server:
        server.daemon_threads, server.block_on_close = True, False
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield path.name
        finally:
            server.shutdown()
            path.unlink(missing_ok=True)


def _is_live(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as line:
        return line.connect_ex(str(path)) == 0


def send_fault(run: str | None, keys: dict[str, Any]) -> int:
    """Lands a fault in the named run, or in the only one. Returns the step at which it did."""
    runs = {path.name: path for path in sorted(_folder().iterdir()) if _is_live(path)}
    if not runs:
        raise InputError("no run is live: start one with `beliefgate run --realtime`")
    if run not in runs and (run is not None or len(runs) > 1):
        raise InputError(f"say which run with --run; the live ones, by process id, are {', '.join(runs)}")
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(2 * _TIMEOUT_SECONDS)
        line.connect(str(runs[run or next(iter(runs))]))
        line.sendall(json.dumps(keys).encode() + b"\n")
        with line.makefile() as answer:
            reply = json.loads(answer.read() or '{"failed": "the run is over"}')
    if "refused" in reply:
        raise InputError(reply["refused"])
    if "failed" in reply:
        raise RunError(reply["failed"])
    return int(reply["step"])
