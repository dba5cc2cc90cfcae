"""What goes into the bundle. It is read off what is installed, since much is loaded by name."""

import re
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import distribution
from pathlib import Path, PurePath

from packaging.requirements import Requirement

LOCK = Path(__file__).parents[1] / "requirements" / "app.txt"
QT = {"pyside6-essentials", "shiboken6"}

_UNUSED_FOLDERS = {"..", "__pycache__", "__pyinstaller", "SelfTest", "test", "tests"}
_UNUSED_SUFFIXES = {".c", ".chm", ".cpp", ".h", ".pth", ".pxd", ".pxi", ".pyi", ".pyx", ".typed"}
_QT_PLUGINS = re.compile(
    r"platforms/(lib)?q(cocoa|offscreen|wayland|windows|xcb)"
    r"|platforminputcontexts/lib(compose|ibus)|platformthemes/libqxdgdesktopportal"
    r"|styles/|wayland-(decoration-client|graphics-integration-client)/"
    r"|wayland-shell-integration/libxdg|xcbglintegrations/"
)


def libraries():
    """The app's lock, as far as it applies to this system."""
    lines = re.findall(r"^\w[^\\\n]+", LOCK.read_text(encoding="utf-8"), re.MULTILINE)
    pins = map(Requirement, lines)
    return [pin.name for pin in pins if not pin.marker or pin.marker.evaluate()]


def _module(file):
    """Its name for `import`, if it has one."""
    for suffix in (".py", *EXTENSION_SUFFIXES):
        if file.name.endswith(suffix):
            parts = [*file.parent.parts, file.name.removesuffix(suffix)]
            if all(part.isidentifier() for part in parts[:-1]) and "." not in parts[-1]:
                return ".".join(parts).removesuffix(".__init__")
    return None


def collect():
    """Every module, and every other file with the folder that it goes to."""
    modules, data = [], []
    for name in ["corral", *sorted(set(libraries()) - QT)]:
        for file in distribution(name).files:
            if name == "corral":
                # Its sources too, since those are what a deploy sends to a host.
                used = not {"..", "__pycache__"} & set(file.parts)
            else:
                used = not (_UNUSED_FOLDERS & set(file.parts) or file.suffix in _UNUSED_SUFFIXES)
            # These two name folders of the machine that builds.
            if not used or file.name in ("direct_url.json", "RECORD") or file.match("*.libs/*"):
                continue
            if module := _module(file):
                modules.append(module)
            if name == "corral" or not module:
                data.append((str(file.locate()), str(file.parent)))
    return modules, data


def is_used_plugin(folder, file):
    return bool(_QT_PLUGINS.match(f"{PurePath(folder).name}/{PurePath(file).name}"))


def qml_modules(qt_folder):
    """The folders of the modules that our QML imports, and of those that they need in turn."""
    ours = Path(distribution("corral").locate_file("corral_qml"))
    unread, found = [*ours.rglob("*.qml")], set()
    needs = re.compile(r"^\s*(?:import|depends) (Qt[\w.]+)", re.MULTILINE)
    while unread:
        for name in needs.findall(unread.pop().read_text(encoding="utf-8")):
            folder = qt_folder.joinpath(*name.split("."))
            if folder not in found and (folder / "qmldir").exists():
                found.add(folder)
                unread += [folder / "qmldir", *folder.glob("*.qml")]
    return found
