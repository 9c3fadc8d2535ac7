"""Keys. A broker has one secret, from which each member's key follows; no key tells anything of another.

A key holds a token, which the broker maps to exactly one id. Beyond loopback it also holds a CURVE pair and the
broker's public key, and the broker lets in only the public keys of its team.
"""

import hmac
import json
import os
import re
import secrets
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

import zmq
from zmq.utils import z85

from netem.inputs import InputError

OPERATOR = -1  # the id of the launcher, which steers the run
TOKEN_BYTES = 32
_CURVE_KEY = re.compile(f"[{re.escape(z85.Z85CHARS.decode())}]{{40}}")


@dataclass(frozen=True, repr=False)
class Key:
    token: str
    secret: str | None = None
    broker_public: str | None = None


@dataclass(frozen=True)
class Keyring:
    secret: str = field(default_factory=secrets.token_hex, repr=False)
    curve: bool = False

    def _derive(self, purpose: str) -> bytes:
        return hmac.digest(self.secret.encode(), purpose.encode(), "sha256")

    def token(self, node: int) -> str:
        return self._derive(f"token/{node}").hex()[:TOKEN_BYTES]

    def curve_secret(self, node: int | None) -> bytes:
        """A member's, or with None the broker's own."""
        return z85.encode(self._derive(f"curve/{node}"))

    def key(self, node: int) -> Key:
        if not self.curve:
            return Key(self.token(node))
        broker_public = zmq.curve_public(self.curve_secret(None))
        return Key(self.token(node), self.curve_secret(node).decode(), broker_public.decode())


def state_folder() -> Path:
    """Where this user's keys and journals live by default."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "beliefgate"


def key_path(folder: Path, node: int) -> Path:
    return folder / f"agent-{node}.key"


def key_text(key: Key) -> str:
    return json.dumps(asdict(key))


def _write_privately(path: Path, text: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:  # mode 0600
        draft.write(text)
    Path(draft.name).replace(path)


def keep_keys(folder: Path, nodes: int, curve: bool) -> Keyring:
    """The keyring kept in `folder`, made if there is none, with a key file beside it for each member."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = folder / "broker.key"
        if not path.exists():
            _write_privately(path, Keyring().secret)
        keyring = Keyring(path.read_text(encoding="ascii").strip(), curve)
        if len(keyring.secret) < TOKEN_BYTES:
            raise InputError(f"{path} is not a broker's key; delete it to have new keys made")
        for node in range(nodes):
            _write_privately(key_path(folder, node), key_text(keyring.key(node)))
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot keep keys in {folder}: {error}") from error
    return keyring


def read_key(path: Path) -> Key:
    try:
        key = Key(**json.loads(path.read_bytes()))
        curve = [] if key.secret is None and key.broker_public is None else [key.secret, key.broker_public]
        if len(key.token.encode("ascii")) == TOKEN_BYTES and all(map(_CURVE_KEY.fullmatch, curve)):  # type: ignore[arg-type]
            return key
    except OSError as error:
        raise InputError(f"cannot read the key {path}: {error.strerror}") from error
    except (ValueError, TypeError, AttributeError):
        pass  # the error's own text could quote the secret
    raise InputError(f"{path} is not an agent's key")
