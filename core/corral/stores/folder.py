"""A store in a folder: on this disk, a removable one or a network share."""

import asyncio
import errno
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from corral.keys.files import write_private
from corral.model.errors import CorralError
from corral.stores.interface import MAX_BLOB, Listed, Store, checked, is_name

T = TypeVar("T")

_CODES = {
    errno.ENOENT: "blob_missing",
    errno.EISDIR: "blob_missing",
    errno.EEXIST: "blob_exists",
    errno.ENOSPC: "store_full",
    errno.EDQUOT: "store_full",
    errno.EFBIG: "store_full",
    errno.EACCES: "store_denied",
    errno.EPERM: "store_denied",
    errno.EROFS: "store_denied",
}
# How exFAT and some network shares refuse the hard link that claims a name in one step.
_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EINVAL)


class FolderStore(Store):
    """The first `put` makes the folder, but never its parent: that may be an unplugged disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.label = str(path)

    async def put(self, name: str, data: bytes) -> str:
        self.check_size(len(data))
        await self._run(self._write, name, data)
        return name

    async def get(self, address: str) -> bytes:
        return await self._run(self._read, address)

    async def list(self, folder: str) -> list[Listed]:
        return [Listed(name, name) for name in await self._run(self._names, folder)]

    async def delete(self, address: str) -> None:
        await self._run(lambda path: path.unlink(missing_ok=True), address)

    def _write(self, path: Path, data: bytes) -> None:
        self.path.mkdir(mode=0o700, exist_ok=True)
        try:
            write_private(path, data, replace=False)
        except OSError as error:
            if error.errno not in _NO_HARD_LINKS:
                raise
            if path.exists():
                raise FileExistsError(errno.EEXIST, "File exists") from None
            write_private(path, data)

    def _read(self, path: Path) -> bytes:
        with path.open("rb") as file:
            data = file.read(MAX_BLOB + 1)
        self.check_size(len(data))
        return data

    def _names(self, folder: Path) -> tuple[str, ...]:
        files = (path for path in folder.rglob("*") if path.is_file())
        names = (path.relative_to(self.path).as_posix() for path in files)
        return tuple(sorted(filter(is_name, names)))

    async def _run(self, work: Callable[..., T], name: str, *more: bytes) -> T:
        def attempt(path: Path) -> T:
            try:
                if not (needed := self.path if self.path.exists() else self.path.parent).is_dir():
                    raise CorralError(
                        "store_unreachable",
                        f"The store {self.label} cannot be used: there is no folder {needed}. "
                        "Check the path, and create that folder or connect its disk.",
                    )
                return work(path, *more)
            except OSError as error:
                code = _CODES.get(error.errno or 0, "store_failed")
                raise self.error(code, error.strerror or "") from error

        return await asyncio.to_thread(attempt, self.path / checked(name))
