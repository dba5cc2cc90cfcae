"""Set Corral up inside this checkout, with nothing but Python 3.11 or newer.

  demo             install the app into .venv and open the demo
  app              install the app only
  test [ARGS]      install everything and run pytest on all cores, with ARGS
  dev              install everything only: system packages, checkers, test servers
  benchmark [ARGS] install everything and Electrum, and run the benchmarks

A step whose inputs have not changed since it last finished is skipped.
"""

import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Corral needs Python 3.11 or newer. Run this again with one.")

import ctypes
import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import tomllib
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LOCKS = ROOT / "packaging" / "requirements"
RECIPES = ROOT / "packaging" / "tools"
TABLE = tomllib.loads((RECIPES / "tools.toml").read_text(encoding="utf-8"))
VENV = ROOT / ".venv"
TOOLS = ROOT / ".tools"
CONDA = TOOLS / "conda"
SOURCES = [ROOT / name for name in ("core", "desktop", "qml", "resources")]
WINDOWS = sys.platform == "win32"


class SetupError(Exception):
    """Its text names the cause and the next step."""


def say(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


def run(*command: str | Path, env: dict[str, str] | None = None) -> None:
    words = [str(word) for word in command]
    if subprocess.run(words, cwd=ROOT, env=env).returncode:
        raise SetupError(
            f"This failed, for the reason above:\n  {shlex.join(words)}\n"
            "Mend that and run set-up again; it goes on from here."
        )


def step(title: str, stamp: Path, inputs: list[Path], work: Callable[[], None]) -> None:
    """The stamp lies inside what the step makes, so deleting that folder repeats the step."""
    digest = hashlib.sha256(b"\0".join([bytes(ROOT), *map(Path.read_bytes, inputs)])).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    say(title)
    stamp.unlink(missing_ok=True)
    work()
    stamp.write_text(digest)


def program(environment: Path, name: str) -> Path:
    return environment / "Scripts" / f"{name}.exe" if WINDOWS else environment / "bin" / name


def path_with(*folders: Path) -> dict[str, str]:
    return os.environ | {"PATH": os.pathsep.join([*map(str, folders), *os.get_exec_path()])}


def apt_install(packages: list[str]) -> None:
    listed = " ".join(packages)
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    services = [name for package in packages for name in TABLE["services"].get(package, [])]
    script = ["sh", str(RECIPES / "apt-install.sh"), " ".join(services), *packages]
    say(f"Installing system packages{' with sudo' if sudo else ''}: {listed}")
    if (sudo and not shutil.which("sudo")) or subprocess.run(sudo + script).returncode:
        by_hand = shlex.join(script) if services else f"apt-get update && apt-get install {listed}"
        raise SetupError(f"System packages are missing. Run this as root, then retry:\n  {by_hand}")


def system_packages(packages: list[str]) -> None:
    if not shutil.which("apt-get"):
        say(f"There is no apt here. Install the equivalents of: {' '.join(packages)}")
        return
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n"]
    states = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    if missing := [name for name in packages if f"{name} installed" not in states]:
        apt_install(missing)


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def qt_libraries() -> None:
    """On macOS and Windows, Qt's wheels are complete."""
    missing = [name for name in TABLE["qt"] if sys.platform == "linux" and not loads(name)]
    if not missing:
        return
    if shutil.which("apt-get"):
        apt_install([TABLE["qt"][name] for name in missing])
        return
    provides = shlex.join(f"{name}()(64bit)" for name in missing)
    commands = {
        "dnf": f"sudo dnf install {provides}",
        "zypper": f"sudo zypper install {provides}",
        "pacman": "sudo pacman -S --needed brotli dbus fontconfig glib2 krb5 libglvnd libx11 "
        "libxkbcommon-x11 wayland xcb-util-cursor xcb-util-keysyms xcb-util-wm",
    }
    command = next((line for manager, line in commands.items() if shutil.which(manager)), None)
    advice = f"Run this, then retry:\n  {command}" if command else "Install them, then retry."
    raise SetupError(f"Qt needs these system libraries: {', '.join(missing)}. {advice}")


def create_environment(environment: Path, base: str | Path) -> None:
    usable = program(environment, "python").exists()  # false too once its base Python is gone
    if not (usable and program(environment, "pip").exists()):
        say(f"Creating {environment.relative_to(ROOT)}")
        run(base, "-m", "venv", *([] if usable else ["--clear"]), environment)


def pip_install(environment: Path, *arguments: str | Path) -> None:
    """Without isolation, a build uses the pinned backend instead of fetching the newest."""
    pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    options = ["--no-deps", "--no-build-isolation", "--no-compile", "--no-warn-script-location"]
    run(program(environment, "python"), *pip, *options, *arguments)


def byte_compile(environment: Path, *folders: Path) -> None:
    """On all cores, unlike pip. It fails on the templates that some packages ship as .py files."""
    options = ["-W", "ignore", "-m", "compileall", "-qq", "-j0"]
    subprocess.run([program(environment, "python"), *options, *folders])


def python_packages(environment: Path, name: str) -> None:
    build, lock = LOCKS / "build.txt", LOCKS / f"{name}.txt"

    def work() -> None:
        for pins in (build, lock):
            pip_install(environment, "--require-hashes", "--requirement", pins)
        byte_compile(environment, environment)

    title = f"Installing the Python packages of {lock.name} (a minute or two)"
    step(title, environment / f".{name}.done", [build, lock], work)


def venv_module() -> None:
    """Debian and Ubuntu ship this part of the standard library as a package of its own."""
    if not importlib.util.find_spec("ensurepip") and shutil.which("apt-get"):
        apt_install([f"python3.{sys.version_info.minor}-venv"])


def corral(lock: str) -> None:
    venv_module()
    qt_libraries()
    create_environment(VENV, sys.executable)
    python_packages(VENV, lock)

    def work() -> None:
        pip_install(VENV, "--editable", ROOT)
        byte_compile(VENV, *SOURCES)

    inputs = [ROOT / "pyproject.toml", ROOT / "core" / "corral" / "__init__.py"]
    step("Installing Corral", VENV / ".corral.done", inputs, work)


def link(target: Path) -> None:
    if not target.exists():
        raise SetupError(f"{target} is missing. Delete .tools and run set-up again.")
    name = TOOLS / "bin" / target.name
    name.parent.mkdir(exist_ok=True)
    if name.resolve() != target.resolve():
        name.unlink(missing_ok=True)
        name.symlink_to(os.path.relpath(target, name.parent))


def conda_programs() -> None:
    step(
        "Installing the test programs from conda-forge",
        CONDA / ".done",
        [RECIPES / "tools.toml", *sorted(RECIPES.glob("conda-*.txt"))],
        lambda: run(program(VENV, "python"), RECIPES / "conda.py", CONDA),
    )
    for tool in TABLE["conda"].values():
        for name in tool["programs"]:
            link(CONDA / "bin" / name)


def npm_packages() -> None:
    manifests = [RECIPES / "package.json", RECIPES / "package-lock.json"]
    modules = TOOLS / "node_modules"

    def work() -> None:
        for manifest in manifests:
            shutil.copy(manifest, TOOLS)
        options = ["--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund"]
        run(CONDA / "bin" / "npm", "ci", "--prefix", TOOLS, *options, env=path_with(CONDA / "bin"))

    step("Installing anvil, and the Safe and ENS contracts", modules / ".done", manifests, work)
    # npm passes over an optional package that it fails to fetch.
    anvil = next(modules.glob("@foundry-rs/anvil-*/bin/anvil"), None)
    if anvil is None:
        (modules / ".done").unlink()
        raise SetupError("npm did not install anvil. Check the network and run set-up again.")
    anvil.chmod(0o755)
    link(anvil)


def development() -> None:
    if WINDOWS:
        raise SetupError("The tests run daemons, which need Linux. Run this command inside WSL.")
    system_packages(TABLE["apt"]["test"])
    corral("dev")
    conda_programs()
    npm_packages()
    create_environment(TOOLS / "hermes", CONDA / "bin" / "python")
    python_packages(TOOLS / "hermes", "hermes")


def hand_over(name: str, *arguments: str) -> None:
    """Become a program of .venv, so that signals and the exit status are its own."""
    command = [str(program(VENV, name)), *arguments]
    env = path_with(program(VENV, name).parent, TOOLS / "bin")
    os.chdir(ROOT)
    if WINDOWS:  # its exec returns to the shell at once
        sys.exit(subprocess.run(command, env=env).returncode)
    os.execve(command[0], command, env)


def main(arguments: list[str]) -> None:
    match arguments:
        case ["app"]:
            corral("app")
            say(f"Ready: {program(VENV, 'corral')}")
        case ["demo", *rest]:
            corral("app")
            hand_over("corral", "demo", *rest)
        case ["dev"]:
            development()
            say("Ready: .venv holds Corral and its checkers, .tools the test servers")
        case ["test", *rest]:
            development()
            workers = (os.cpu_count() or 1) + 1  # many tests mostly wait
            hand_over("python", "-m", "pytest", f"--numprocesses={workers}", *rest)
        case ["benchmark", *rest]:
            development()
            system_packages(TABLE["apt"]["benchmark"])
            hand_over("python", "tests/benchmarks/run.py", *rest)
        case ["-h" | "--help"]:
            print(__doc__)
        case _:
            print(__doc__, file=sys.stderr)
            sys.exit(2)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (SetupError, OSError) as error:
        sys.exit(f"Set-up stopped. {error}")
    except KeyboardInterrupt:
        sys.exit(130)
