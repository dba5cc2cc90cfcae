"""In place of PyInstaller's hook, which takes plugins for every picture format and device."""

from contents import is_used_plugin
from PyInstaller.utils.hooks.qt import add_qt6_dependencies

hiddenimports, _plugins, _translations = add_qt6_dependencies(__file__)
binaries = [(file, to) for file, to in _plugins if is_used_plugin(to, file)]
