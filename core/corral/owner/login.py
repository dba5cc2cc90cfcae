"""Starting at login, to the tray and locked. The system's own entry is the only record of it."""

import os
import plistlib
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from corral.keys.files import write_private
from corral.model.errors import CorralError
from corral.owner.context import Owner

_LABEL = "app.corral.Corral"
_RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"


def _command(home: Path) -> list[str]:
    program = Path(sys.executable)
    if sys.platform == "win32" and not program.stem.endswith("w"):
        program = program.with_stem(f"{program.stem}w")  # its twin without a console
    module = [] if getattr(sys, "frozen", False) else ["-P", "-m", "corral_desktop"]
    return [str(program), *module, "--tray", str(home)]


def _desktop_word(word: str) -> str:
    """Quoted for an Exec line, and then escaped as every value of a desktop entry is."""
    quoted = re.sub(r'(["`$\\])', r"\\\1", word).replace("%", "%%")
    return '"' + quoted.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r") + '"'


def _entry(command: list[str]) -> str:
    if sys.platform == "win32":
        return subprocess.list2cmdline(command)
    if sys.platform == "darwin":
        job = {"Label": _LABEL, "ProgramArguments": command, "RunAtLoad": True}
        return plistlib.dumps(job | {"ProcessType": "Interactive"}).decode()
    line = " ".join(map(_desktop_word, command))
    return f"[Desktop Entry]\nType=Application\nName=Corral\nIcon=corral\nExec={line}\n"


def _file() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config, "autostart", "corral.desktop")


def _read() -> str:
    if sys.platform == "win32":
        import winreg

        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
            return str(winreg.QueryValueEx(key, "Corral")[0])
    return _file().read_text("utf-8", "surrogateescape")


def _write(entry: str | None) -> None:
    if sys.platform == "win32":
        import winreg

        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
            if entry:
                winreg.SetValueEx(key, "Corral", 0, winreg.REG_SZ, entry)
            else:
                with suppress(FileNotFoundError):
                    winreg.DeleteValue(key, "Corral")
    elif entry:
        # Whoever can change it runs a program as the owner, so the umask has no say.
        write_private(_file(), entry.encode("utf-8", "surrogateescape"))
    else:
        _file().unlink(missing_ok=True)


def starts_at_login(owner: Owner) -> bool:
    """Whether this copy of Corral does, on this data folder."""
    try:
        return _read() == _entry(_command(owner.home))
    except OSError:
        return False


def start_at_login(owner: Owner, wanted: bool) -> None:
    """An account has one entry, so this replaces that of any other copy or data folder."""
    if owner.store.settings.demo:
        raise CorralError("demo", "The demo is deleted when you quit, so it cannot start at login.")
    try:
        _write(_entry(_command(owner.home)) if wanted else None)
    except OSError as error:
        raise CorralError(
            "login_entry",
            f"Corral could not change {error.filename or 'what starts at login'}: "
            f"{error.strerror}. Check that your account may write there.",
        ) from None
