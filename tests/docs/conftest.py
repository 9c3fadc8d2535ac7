"""A reader of the docs, in a folder of its own that leaves nothing behind in this process."""

import functools
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import structlog
from PIL import Image

import beliefgate
from tests.docs.pages import ROOT
from tests.docs.reader import Reader

_HUNG_SECONDS = 600


def _write_the_readers_own_files():
    """What the docs name but do not show."""
    np.save("heatmap.npy", np.ones((32, 32)))
    Image.new("L", (32, 32), 254).save("floor.pgm")
    Path("floor.yaml").write_text("image: floor.pgm\nnegate: 0\nfree_thresh: 0.196\noccupied_thresh: 0.65\n")
    Path("means.csv").write_text("0.9,0.1,0.1\n0.1,0.1,0.9\n")


@pytest.fixture
def reader(tmp_path, tmp_path_factory, monkeypatch, free_port, eventually):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("")  # as in Python's own prompt
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path_factory.mktemp("live")))
    for desktop in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(desktop, raising=False)
    _write_the_readers_own_files()
    reader = Reader((free_port(), free_port()), eventually)
    monkeypatch.setattr(beliefgate, "connect", functools.partial(beliefgate.connect, broker=reader.address))
    logging = structlog.get_config()
    # A broker waits for ever for an agent that has failed.
    handler = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("a command hung"))
    signal.alarm(_HUNG_SECONDS)
    yield reader
    signal.alarm(0)
    signal.signal(signal.SIGALRM, handler)
    structlog.configure(**logging)
    structlog.contextvars.clear_contextvars()
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in (vars(module).get("__file__") or ""):
            del sys.modules[name]
