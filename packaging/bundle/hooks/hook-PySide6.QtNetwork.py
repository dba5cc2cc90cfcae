"""In place of PyInstaller's hook. Qt opens only a local socket here, so it needs no TLS."""

hiddenimports = ["PySide6.QtCore"]
