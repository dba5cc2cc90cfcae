"""The conda-forge programs of tools.toml. Needs the development environment, for py-rattler.

With a folder, it installs them there; without one, it writes the lock. A platform's lock,
conda-PLATFORM.txt, pins every package by hash. Without one, only the versions in tools.toml are
pinned.
"""

import asyncio
import os
import sys
import tomllib
from pathlib import Path

from rattler import RepoDataRecord, Subdir, VirtualPackage, install, solve

HERE = Path(__file__).resolve().parent
LOCK = HERE / f"conda-{Subdir.current()}.txt"


async def _solve(pins: list[str]) -> list[RepoDataRecord]:
    table = tomllib.loads((HERE / "tools.toml").read_text(encoding="utf-8"))["conda"]
    specs = [f"{name}={tool['version']}" for name, tool in table.items()]
    return await solve(
        ["conda-forge"], specs, constraints=pins, virtual_packages=VirtualPackage.detect()
    )


async def lock() -> None:
    lines = [
        f"{record.name.normalized}[version='=={record.version}', sha256={record.sha256.hex()}]\n"
        for record in await _solve([])
        if record.sha256
    ]
    LOCK.write_text("".join(sorted(lines)), encoding="utf-8", newline="\n")


async def install_into(prefix: str) -> None:
    pins = LOCK.read_text(encoding="utf-8").splitlines() if LOCK.exists() else []
    await install(await _solve(pins), prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install_into(sys.argv[1]) if sys.argv[1:] else lock())
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
