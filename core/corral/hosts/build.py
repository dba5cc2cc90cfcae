"""This very version of Corral, packed for a host from the installation that is running."""

import hashlib
import io
import zipfile
from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable

from msgspec import Struct

from corral import __version__

_PACKAGES = ("corral", "corral_resources")  # the window's two stay behind, and Qt with them


class Build(Struct, frozen=True):
    version: str
    requirements: str  # pinned by hash
    code: bytes  # a zip of import packages

    @property
    def id(self) -> str:
        return f"{self.version}-{hashlib.sha256(self.code).hexdigest()[:12]}"

    def __repr__(self) -> str:
        return f"Build({self.id})"


def _walk(folder: Traversable, prefix: str) -> Iterator[tuple[str, bytes]]:
    for entry in sorted(folder.iterdir(), key=lambda each: each.name):
        if entry.name == "__pycache__" or entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _walk(entry, f"{prefix}/{entry.name}")
        else:
            yield f"{prefix}/{entry.name}", entry.read_bytes()


def this_build() -> Build:
    """The same files give the same id, from a checkout or a wheel, on any system."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:  # uncompressed, since zlibs differ
        for package in _PACKAGES:
            for name, content in _walk(files(package), package):
                entry = zipfile.ZipInfo(name)
                entry.create_system = 3
                archive.writestr(entry, content)
    requirements = (files("corral_resources") / "requirements/agent.txt").read_text("utf-8")
    return Build(__version__, requirements, packed.getvalue())
