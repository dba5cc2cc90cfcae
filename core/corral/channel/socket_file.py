"""A Unix socket at a path of any length."""

import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

MAX_SOCKET_PATH = 103  # bytes; macOS takes no more, and Linux 107


@contextmanager
def bound_socket(path: Path, mode: int) -> Iterator[socket.socket]:
    """Bound, with that mode, and not yet listening. It replaces whatever is at `path`.

    Where `path` is too long for a socket it becomes a link to one, so callers dial
    `path.resolve()`.
    """
    with ExitStack() as cleanup:
        path.unlink(missing_ok=True)
        cleanup.callback(path.unlink, missing_ok=True)
        real = path.resolve()
        if len(os.fsencode(real)) > MAX_SOCKET_PATH:
            real = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / path.name
            real.parent.chmod(0o711)  # the socket's own mode decides who connects
            path.symlink_to(real)
        bound = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        bound.bind(os.fspath(real))
        real.chmod(mode)
        yield bound
