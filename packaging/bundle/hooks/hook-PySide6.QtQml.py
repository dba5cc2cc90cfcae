"""In place of PyInstaller's hook, which takes every QML module and with them most of Qt."""

from pathlib import Path

from contents import qml_modules
from PyInstaller.utils.hooks.qt import add_qt6_dependencies, pyside6_library_info

_used = qml_modules(Path(pyside6_library_info.location["QmlImportsPath"]).resolve())
hiddenimports = add_qt6_dependencies(__file__)[0]
binaries, datas = (
    [(file, to) for file, to in found if Path(file).parent in _used and ".qmltypes" not in file]
    for found in pyside6_library_info.collect_qtqml_files()
)
