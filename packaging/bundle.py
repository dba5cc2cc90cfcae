"""Build Corral into dist/corral, a folder that runs without Python, and report on it.

It takes Python 3.11 or newer and, on Linux, Debian or Ubuntu. With --archive, it also packs the
bundle into dist/release, beside a file with its checksum.
"""

import argparse
import hashlib
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import install
from install import ROOT, SetupError, program, run, say

RECIPE = ROOT / "packaging" / "bundle"
WORK = ROOT / "build" / "bundle"
ENVIRONMENT = WORK / "venv"
DIST = ROOT / "dist"
BUNDLE = DIST / "corral"
BUNDLED = BUNDLE / ("corral.exe" if install.WINDOWS else "corral")
INSTALLED = program(ENVIRONMENT, "corral")  # the same code, as pip installs it
_PATIENCE = 120  # seconds for a window to open


def build() -> None:
    install.venv_module()
    install.qt_libraries()
    if sys.platform == "linux":
        install.system_packages(install.TABLE["apt"]["bundle"])
    install.create_environment(ENVIRONMENT, sys.executable)
    install.python_packages(ENVIRONMENT, "bundle")
    install.pip_install(ENVIRONMENT, "--force-reinstall", "--compile", ROOT)
    say("Building the bundle (a few minutes)")
    options = ["--noconfirm", "--log-level=WARN", f"--workpath={WORK}", f"--distpath={DIST}"]
    run(program(ENVIRONMENT, "python"), "-m", "PyInstaller", *options, RECIPE / "corral.spec")


def first_frame(corral: Path, home: Path) -> float:
    """Milliseconds from its start until Qt reports that it has drawn the window."""
    env = os.environ | {
        "CORRAL_HOME": str(home),
        "QT_FORCE_STDERR_LOGGING": "1",
        "QT_LOGGING_RULES": "qt.scenegraph.time.renderloop=true",
        "QT_QPA_PLATFORM": "offscreen",
        "QT_QUICK_BACKEND": "software",
    }
    begun, said = time.monotonic(), b""
    with subprocess.Popen([corral], env=env, stderr=subprocess.PIPE) as window:
        alarm = threading.Timer(_PATIENCE, window.kill)
        alarm.start()
        try:
            for line in window.stderr:
                if b"Frame rendered" in line:
                    return 1000 * (time.monotonic() - begun)
                said += line
        finally:
            alarm.cancel()
            window.kill()
    raise SetupError(f"{corral} did not open its window:\n{said.decode(errors='replace')}")


def report() -> None:
    size = sum(file.lstat().st_size for file in BUNDLE.rglob("*") if not file.is_dir())
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        turns = [[first_frame(each, Path(home)) for each in (BUNDLED, INSTALLED)] for _ in range(6)]
    ours, pips = map(statistics.median, zip(*turns[1:], strict=True))
    say(
        f"{BUNDLE.relative_to(ROOT)} holds {size / 1e6:.0f} MB. Its window opens in {ours:.0f} ms, "
        f"{ours / pips:.2f} times the pip install's {pips:.0f} ms."
    )


def archive() -> None:
    version = subprocess.check_output([BUNDLED, "--version"], text=True).split()[-1]
    system = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
    stem = DIST / "release" / f"corral-{version}-{system}-{platform.machine().lower()}"
    stem.parent.mkdir(exist_ok=True)
    if sys.platform == "darwin":  # Python's zip would lose the links that the signature covers
        packed = Path(f"{stem}.zip")
        run("ditto", "-c", "-k", "--keepParent", DIST / "Corral.app", packed)
    else:
        kind = "zip" if install.WINDOWS else "gztar"
        packed = Path(shutil.make_archive(str(stem), kind, DIST, BUNDLE.name, owner="root"))
    digest = hashlib.sha256(packed.read_bytes()).hexdigest()
    Path(f"{packed}.sha256").write_bytes(f"{digest}  {packed.name}\n".encode())
    say(f"{packed.relative_to(ROOT)} holds {packed.stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archive", action="store_true", help="also pack it for a release")
    wanted = parser.parse_args()
    try:
        build()
        report()
        if wanted.archive:
            archive()
    except (SetupError, OSError) as error:
        sys.exit(f"The build stopped. {error}")
    except KeyboardInterrupt:
        sys.exit(130)
