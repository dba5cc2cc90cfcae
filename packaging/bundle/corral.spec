"""PyInstaller's recipe. packaging/bundle.py runs it, in an environment of its own."""

import shutil
import subprocess
import sys
from pathlib import Path

import PyInstaller
from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.config import CONF
from PySide6.QtCore import QSize

from corral import __version__
from corral_desktop.images import app_icon

HERE, WORK, DIST = (Path(CONF[key]) for key in ("specpath", "workpath", "distpath"))
sys.path.insert(0, str(HERE))

import contents  # noqa: E402
from notices import notices  # noqa: E402

# Python's own needs, and what Qt needs that desktops often lack. The rest has to be the system's:
# its graphics drivers and font settings do not work with older copies.
SYSTEM_LIBRARIES = [
    *("libbz2*", "libcrypto*", "libffi*", "liblzma*", "libmpdec*", "libsqlite3*", "libssl*"),
    *(f"libxcb-{name}.*" for name in ("cursor", "icccm", "image", "keysyms", "*util")),
]
LEFT_OUT = [
    *("curses", "pip", "pkg_resources", "PyInstaller", "setuptools", "tkinter"),
    "readline",  # under the GPL
    "zstandard._cffi",  # a second copy of the library, for PyPy
]
# Under the LGPL. As source files beside the program, they can be replaced.
REPLACEABLE = ["trezorlib", "usb1"]
# Qt has no debugging data. The rest were rewritten by patchelf, whose work strip can break.
UNSTRIPPED = ("PySide6", "shiboken6", "hid")
# Corral needs nothing of the first two, and entry.py runs Qt's hook only for a window.
SKIPPED_AT_START = {"pyi_rth_inspect", "pyi_rth_multiprocessing", "pyi_rth_pyside6"}

modules, data = contents.collect()
app = Analysis(
    [str(HERE / "entry.py")],
    pathex=[str(Path(PyInstaller.__file__).parent / "hooks" / "rthooks")],
    hiddenimports=[name for name in modules if name not in LEFT_OUT],
    datas=data,
    hookspath=[str(HERE / "hooks")],
    excludes=LEFT_OUT,
    module_collection_mode=dict.fromkeys(REPLACEABLE, "py"),
)
app.datas = [entry for entry in app.datas if not entry[0].endswith(".qm")]
from_system = []
if sys.platform == "linux":
    app.exclude_system_libraries(SYSTEM_LIBRARIES)
    from_system = [
        source
        for name, source, _kind in app.binaries
        if any(Path(name).match(pattern) for pattern in SYSTEM_LIBRARIES)
        and source.startswith(("/lib", "/usr/lib"))
    ]

suffix, side = {"win32": ("ico", 256), "darwin": ("icns", 512)}.get(sys.platform, ("png", 256))
icon = WORK / f"corral.{suffix}"
if not app_icon(QSize(side, side)).save(str(icon)):
    sys.exit(f"Qt could not write {icon}.")
licences = WORK / "THIRD-PARTY-LICENCES.txt"
licences.write_text(notices(from_system), encoding="utf-8")
papers = [HERE.parents[1] / "LICENSE", licences]

code = PYZ(app.pure)
scripts = [script for script in app.scripts if script[0] not in SKIPPED_AT_START]
consoles = {"corral": True, "corralw": False} if sys.platform == "win32" else {"corral": True}
programs = [
    EXE(
        code,
        scripts,
        [("X utf8", None, "OPTION")],
        name=name,
        console=console,
        icon=None if sys.platform == "linux" else str(icon),
        exclude_binaries=True,
    )
    for name, console in consoles.items()
]
folder = COLLECT(*programs, app.binaries, app.datas, name="corral")

if sys.platform == "darwin":
    BUNDLE(
        folder,
        [(paper.name, str(paper), "DATA") for paper in papers],
        name="Corral.app",
        icon=str(icon),
        version=__version__,
        bundle_identifier="app.corral.Corral",
        info_plist={"LSBackgroundOnly": False, "NSHighResolutionCapable": True},
    )
if sys.platform == "linux":
    libraries = [
        DIST / "corral" / "_internal" / name
        for name, _source, kind in app.binaries
        if kind != "SYMLINK" and not name.startswith(UNSTRIPPED) and ".libs/" not in name
    ]
    subprocess.run(["strip", "--strip-debug", *libraries], check=True)
    papers += [icon, HERE / "corral.desktop"]
    (DIST / "corral" / "corral-agent").symlink_to("corral")
for paper in papers:
    shutil.copy(paper, DIST / "corral")
