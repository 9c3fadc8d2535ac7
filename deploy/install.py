"""Puts the product, and the user's own code, on a host. The host needs Python and no internet, pip or compiler.

A stamp is removed before its part is touched and written once that part is whole, so an install that was cut
short is done again, and one that was not costs nothing to repeat.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from deploy.facts import probe
from deploy.ssh import Remote, Report
from deploy.wheels import (
    PRODUCT_WHEEL,
    Target,
    fetch_libraries,
    libraries_stamp,
    product_stamp,
    product_wheel,
)

# Pip does not byte-compile, which takes a Pi minutes: the warm-up compiles the few modules that are used.
_INSTALL = """
python=$1 libraries=$2 product=$3 venv_option=$4
mkdir -p "$folder"; cd "$folder"
exec 9>install.lock; flock 9
rm -rf parcel; mkdir parcel; tar -xmf - -C parcel
pip="--isolated --quiet --disable-pip-version-check install --no-index --no-deps --no-compile"
if [ "$(cat libraries.stamp product.stamp 2>/dev/null)" != "$(printf '%s\\n' "$libraries" "$product")" ]; then
    for lock in agents/*/alive.lock; do
        [ ! -e "$lock" ] || flock -ns "$lock" true || {
            rm -rf parcel; echo 'an agent is running there: run `beliefgate deploy stop` first' >&2; exit 1; }
    done
    rm -f product.stamp
    if [ "$(cat libraries.stamp 2>/dev/null)" != "$libraries" ]; then
        rm -f libraries.stamp
        "$python" -I -m venv --clear --without-pip $venv_option venv
        venv/bin/python -I "$(echo parcel/wheels/pip-*.whl)/pip" $pip \
            --ignore-installed parcel/wheels/*.whl parcel/beliefgate-*.whl
        sync -f .; echo "$libraries" >libraries.stamp
    else
        venv/bin/python -I -m pip $pip --force-reinstall parcel/beliefgate-*.whl
    fi
fi
NUMBA_CACHE_DIR=$PWD/cache venv/bin/python -I -m beliefgate deploy warm <parcel/brief
rm -rf parcel; sync -f .; echo "$product" >product.stamp
"""

_COPY_CODE = """
code=$folder/agents/$1/code
rm -rf "$code"; mkdir -p "$code"; tar -xmf - -C "$code"
"""


class Installer:
    """Installs on any number of hosts at once. `brief` is a mission whose kernels are compiled there."""

    def __init__(self, brief: bytes, report: Report) -> None:
        self._brief, self._report, self._product = brief, report, product_wheel()
        self._fetches: dict[Target, asyncio.Future[Path]] = {}
        self._turns: dict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def install(self, remote: Remote) -> str:
        async with self._turns[remote.host.ssh, remote.host.folder]:  # several agents may share a host
            return await self._install(remote)

    async def _install(self, remote: Remote) -> str:
        inventory, facts = remote.inventory, await probe(remote)
        target, venv_option = facts.target, "--system-site-packages" if inventory.system_packages else ""
        libraries = libraries_stamp(target, inventory.requirements) + venv_option
        parcel: dict[str, bytes | Path] = {"brief": self._brief, PRODUCT_WHEEL: self._product}
        if facts.libraries != libraries:
            if target not in self._fetches:
                self._report(remote, f"fetching wheels for {target}")
                fetching = asyncio.to_thread(fetch_libraries, target, inventory.requirements)
                self._fetches[target] = asyncio.ensure_future(fetching)
            parcel["wheels"] = await self._fetches[target]
        current = (facts.libraries, facts.product) == (libraries, product_stamp())
        self._report(remote, "warming its cache" if current else "copying, installing and compiling")
        await remote.run(_INSTALL, remote.host.python, libraries, product_stamp(), venv_option, parcel=parcel)
        return f"{'already has' if current else 'installed'} beliefgate {product_stamp().split()[0]}"


def own_code(remote: Remote, names: Iterable[str | None]) -> dict[str, Path]:
    """The inventory's files, and the module or package in the working directory of each `module:object`."""
    tops = {name.partition(":")[0].partition(".")[0] for name in names if name}
    near = [Path(f"{top}.py") for top in tops if Path(f"{top}.py").is_file()]
    near += [Path(top) for top in tops if Path(top).is_dir()]
    return {path.name: path for path in (*near, *remote.inventory.files)}


async def copy_code(remote: Remote, code: dict[str, Path]) -> None:
    """Replaces the agent's working directory."""
    if code:
        await remote.run(_COPY_CODE, remote.agent, parcel=code)
