"""Root-owned programs, shared by every agent that runs the same ones.

The libraries and Corral's own code are apart, so that most upgrades download nothing.
"""

import compileall
import hashlib
import io
import json
import platform
import sys
import tempfile
import venv
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from corral_resources.host.system import PROGRAMS, Refusal, delete, link, run, write

PIXI = PROGRAMS / "bin/pixi"
_WHOLE = ".whole"
_SITE = "lib/python{}.{}/site-packages".format(*sys.version_info)
_LAUNCHER = """\
#!{python} -I
import sys

from corral.cli.agent import main

sys.exit(main())
"""


def _digest(text: str) -> str:
    return hashlib.sha256(f"{sys.executable} {_SITE} {text}".encode()).hexdigest()[:12]


def libraries_for(requirements: str, programs: Path = PROGRAMS) -> Path:
    return programs / "libraries" / _digest(requirements)


def build_for(build: str, programs: Path = PROGRAMS) -> Path:
    return programs / "builds" / f"{build}-{_digest('')[:4]}"


def whole(folder: Path) -> bool:
    return (folder / _WHOLE).exists()


@contextmanager
def _making(folder: Path) -> Iterator[None]:
    """An environment cannot be moved into place, so a mark says that it was finished."""
    delete(folder)
    try:
        folder.mkdir(parents=True)
        yield
        run("install_failed", "sync", "-f", folder)
        write(folder / _WHOLE, "")
    except BaseException:
        delete(folder)
        raise


def _pip_install(folder: Path, *lists: str) -> None:
    run("install_failed", sys.executable, "-I", "-m", "venv", folder)
    pip = folder / "bin/python", "-I", "-m", "pip", "--disable-pip-version-check", "install"
    options = ["--require-hashes", "--no-deps", "--no-cache-dir", "--no-input", "--quiet"]
    # An isolated build would fetch tools that no hash vouches for.
    options += ["--no-build-isolation", "--use-pep517"]
    for requirements in lists:
        write(folder / "requirements.txt", requirements)
        run("install_failed", *pip, *options, "-r", folder / "requirements.txt")


def install(
    build: str, builder: str, requirements: str, code: bytes, programs: Path = PROGRAMS
) -> None:
    libraries, folder = libraries_for(requirements, programs), build_for(build, programs)
    if not whole(libraries):
        with _making(libraries):
            _pip_install(libraries, builder, requirements)
    if not whole(folder):
        with _making(folder):
            venv.create(folder, symlinks=True)
            link(folder / "libraries", libraries)
            include = f"import site; site.addsitedir({str(libraries / _SITE)!r})\n"
            write(folder / _SITE / "libraries.pth", include)
            zipfile.ZipFile(io.BytesIO(code)).extractall(folder / _SITE)
            compileall.compile_dir(folder / _SITE, quiet=2)
            launcher = _LAUNCHER.format(python=folder / "bin/python")
            write(folder / "bin/corral-agent", launcher, 0o755)


def check_pixi(pins: str) -> None:
    if platform.machine() not in json.loads(pins) or platform.libc_ver()[0] != "glibc":
        raise Refusal("no_pixi", platform.platform())


def install_pixi(pins: str, requirements: str, script: str) -> None:
    folder = PROGRAMS / "pixi" / hashlib.sha256(pins.encode()).hexdigest()[:12]
    if not whole(folder):
        with _making(folder), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            _pip_install(Path(scratch), requirements)
            packages = json.dumps(json.loads(pins)[platform.machine()])
            python = Path(scratch, "bin/python")
            run("pixi_failed", python, "-I", "-c", script, packages, folder, scratch)
    PIXI.parent.mkdir(exist_ok=True)
    link(PIXI, folder / "bin/pixi")


def drop_unused(programs: Path) -> None:
    """Delete what no agent runs or could go back to."""
    claims = [each for each in programs.glob("agents/*/*") if each.is_symlink()]
    builds = {claim.readlink() for claim in claims}
    used = builds | {(build / "libraries").readlink() for build in builds if whole(build)}
    for folder in [*programs.glob("builds/*"), *programs.glob("libraries/*")]:
        if folder not in used:
            delete(folder)


def prune() -> None:
    """Everything goes after the last agent."""
    drop_unused(PROGRAMS)
    if PROGRAMS.exists() and not any(PROGRAMS.glob("agents/*")):
        PIXI.unlink(missing_ok=True)
        for part in ("agents", "builds", "libraries", "pixi"):
            delete(PROGRAMS / part)
        for folder in (PIXI.parent, PROGRAMS):
            if folder.exists() and not any(folder.iterdir()):
                folder.rmdir()
