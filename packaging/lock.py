"""Pin what pyproject.toml asks for, with hashes, for every platform and Python from 3.11 on.

Pins that still fit are kept. Arguments go to `uv pip compile`: `--upgrade` moves every pin,
`--upgrade-package NAME` one. The test tools of packaging/tools are locked too: npm's for every
platform, conda-forge's for this one. It fails if a pin has no wheel for one of our systems.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[1]
LOCKS = Path("packaging/requirements")
HEADER = "python packaging/lock.py"

# The window, the sandbox's chain, the owner's keyring, devices and SSH: no daemon loads them.
NOT_FOR_DAEMONS = {
    "asyncssh",
    "confusable-homoglyphs",
    "eth-tester",
    "jeepney",
    "keyring",
    "ledgercomm",
    "lucide",
    "py-evm",
    "pyside6-essentials",
    "qasync",
    "secretstorage",
    "segno",
    "trezor",
    "turbo-sdk",
    "wasmtime",
}

# The systems that Corral is bundled for. Nothing is compiled there, so all else must be a wheel.
SYSTEMS = ("x86_64-manylinux_2_34", "aarch64-apple-darwin", "x86_64-pc-windows-msvc")
OLDEST_MACOS = "14.0"
PURE_PYTHON_SOURCES = ("nkeys",)


@dataclass(frozen=True)
class Lock:
    path: Path
    wanted: list[str]
    agrees_with: Path | None = None


def locks() -> list[Lock]:
    """The development set comes first and the others follow it, so users run what was tested."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    groups = project["dependency-groups"]
    app = project["project"]["dependencies"]
    build = project["build-system"]["requires"] + groups["build"]
    agent = [
        line for line in app if canonicalize_name(Requirement(line).name) not in NOT_FOR_DAEMONS
    ]
    dev = LOCKS / "dev.txt"
    return [
        Lock(dev, app + build + groups["bundle"] + groups["dev"]),
        Lock(LOCKS / "app.txt", app, dev),
        Lock(LOCKS / "build.txt", build, dev),
        Lock(Path("resources/corral_resources/requirements/agent.txt"), agent, dev),
        Lock(LOCKS / "bundle.txt", app + groups["bundle"], dev),
        Lock(LOCKS / "fuzz.txt", groups["fuzz"]),
        Lock(LOCKS / "hermes.txt", groups["hermes"]),
    ]


def write(lock: Lock, options: list[str]) -> None:
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--universal"]
    command += ["--python-version", "3.11", "--generate-hashes", "--no-annotate"]
    command += ["--custom-compile-command", HEADER, "--output-file", str(lock.path), *options]
    if lock.agrees_with:
        command += ["--constraints", str(lock.agrees_with)]
    if subprocess.run(command, input="\n".join(lock.wanted), text=True, cwd=ROOT).returncode:
        sys.exit(f"{lock.path} could not be resolved. Mend pyproject.toml and run this again.")
    print(lock.path)


def check_wheels() -> None:
    with tempfile.TemporaryDirectory() as nowhere:
        command = [sys.executable, "-m", "uv", "pip", "install", "--dry-run", "--quiet"]
        command += ["--target", nowhere, "--requirements", str(LOCKS / "bundle.txt")]
        command += ["--python-version", "3.11", "--only-binary", ":all:"]
        command += [f"--no-binary={name}" for name in PURE_PYTHON_SOURCES]
        env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
        for system in SYSTEMS:
            if subprocess.run(
                [*command, "--python-platform", system], cwd=ROOT, env=env
            ).returncode:
                sys.exit(
                    f"A dependency has no wheel for {system}. Choose a version that has, or, if "
                    "it is pure Python, name it in PURE_PYTHON_SOURCES."
                )
            print(f"wheels for {system}")


def lock_tools() -> None:
    from tools import conda

    subprocess.run([sys.executable, conda.__file__], check=True)
    print(conda.LOCK.relative_to(ROOT))
    path = os.pathsep.join([str(ROOT / ".tools/conda/bin"), *os.get_exec_path()])
    npm = shutil.which("npm", path=path) or sys.exit("npm is missing. Run `install.py dev` first.")
    command = [npm, "install", "--package-lock-only", "--omit-lockfile-registry-resolved"]
    command += ["--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund", "--silent"]
    if subprocess.run(command, cwd=conda.HERE, env=os.environ | {"PATH": path}).returncode:
        sys.exit("packaging/tools/package.json could not be resolved. Mend it and run this again.")
    print("packaging/tools/package-lock.json")


if __name__ == "__main__":
    for each in locks():
        write(each, sys.argv[1:])
    check_wheels()
    lock_tools()
