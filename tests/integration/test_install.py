"""What pip installs is whole, and runs with the checkout gone."""

import os
import shutil
import subprocess
import sysconfig
import time
import venv
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
IMPORT_ROOTS = ("core", "desktop", "qml", "resources")


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def checkout(tmp_path):
    """The working tree as a repository of its own, so that uncommitted changes are tested too."""
    folder = tmp_path / "checkout"
    litter = shutil.ignore_patterns("__pycache__", "*.qmlc", ".DS_Store")
    for name in IMPORT_ROOTS:
        shutil.copytree(ROOT / name, folder / name, ignore=litter)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "Copy"]):
        run(*git, *step, cwd=folder)
    return folder


def borrowing_environment(folder):
    """Sees our dependencies but not our editable Corral: .pth files are not read recursively."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return site


def reaches_an_agent(window):
    """The window dials its agents only once it has painted and unlocked."""
    daemons = set(window.children(recursive=True)) - set(window.children())
    served = set()
    for daemon in daemons:
        with suppress(psutil.NoSuchProcess):  # a daemon's workers come and go
            served |= {link.laddr for link in daemon.net_connections("tcp")}
    return any(link.raddr in served for link in window.net_connections("tcp"))


@pytest.mark.parametrize("source", [".", "git+{uri}"], ids=["folder", "git"])
def test_pip_install_gives_a_working_demo(source, checkout, tmp_path):
    site = borrowing_environment(tmp_path / "env")
    programs = tmp_path / "env" / "bin"
    pip = [programs / "python", "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    # Without this, pip would try to remove the Corral whose metadata it sees in the borrowed path.
    only_corral = ["--no-deps", "--ignore-installed"]
    run(*pip, *only_corral, source.format(uri=checkout.as_uri()), cwd=checkout)

    for name in IMPORT_ROOTS:
        for file in (checkout / name).rglob("*"):
            assert file.is_dir() or (site / file.relative_to(checkout / name)).exists()
    assert (programs / "corral-agent").exists()
    shutil.rmtree(checkout)

    log = tmp_path / "demo.log"
    env = os.environ | {
        "QT_QPA_PLATFORM": "offscreen",
        "QT_QUICK_BACKEND": "software",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "CORRAL_HOME": str(tmp_path / "real"),
    }
    with log.open("w") as output:
        demo = psutil.Popen(
            [programs / "corral", "demo"], cwd=tmp_path, env=env, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 120
        while not reaches_an_agent(demo):
            assert demo.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        started = demo.children(recursive=True)
        demo.terminate()
        assert demo.wait(30) == 0, log.read_text()
    finally:
        if demo.is_running():
            demo.kill()  # the sandbox ends with its input
            demo.wait()
    assert not psutil.wait_procs(started, timeout=10)[1]
    assert "Traceback" not in log.read_text()
    assert ".qml" not in log.read_text()
    assert not (tmp_path / "real").exists()
