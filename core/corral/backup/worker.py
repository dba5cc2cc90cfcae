"""The process that reads and writes a workspace. It runs as the harness's user and has no keys.

python -m corral.backup.worker scan|restore|watch FOLDER
"""

import gc
import os
import sys
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from corral.backup.frames import HEADER, Tag
from corral.model.errors import CorralError


def _send(tag: Tag, body: bytes = b"") -> None:
    try:
        sys.stdout.buffer.writelines((HEADER.pack(tag, len(body)), body))
        sys.stdout.buffer.flush()
    except OSError:
        raise EOFError from None


def _read(size: int) -> bytes:
    data = sys.stdin.buffer.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _bodies() -> Iterator[bytes]:
    while (header := HEADER.unpack(_read(HEADER.size)))[0] != Tag.DONE:
        yield _read(header[1])
    _read(header[1])


def _scan(root: Path) -> None:
    from msgspec import msgpack

    from corral.backup.scanning import scan
    from corral.backup.walking import walk

    first_pack, *index = _bodies()
    scanned, index = scan(
        walk(bytes(root), workspace=True),
        index,
        int(first_pack),
        lambda frame: _send(Tag.PACK, frame),
    )
    for page in index:
        _send(Tag.PAGE, page)
    _send(Tag.DONE, msgpack.encode(scanned))


def _restore(root: Path) -> None:
    from corral.backup.tree import decode_listing
    from corral.backup.unpacking import Unpacker

    size, listing = _bodies()
    unpacker = Unpacker(root, decode_listing(listing, int(size)))
    unpacker.begin()
    try:
        unpacker.lay_out()
        _send(Tag.DONE)
        writing: deque[Future[None]] = deque()
        with ThreadPoolExecutor(2) as pool:
            for body in _bodies():
                if (pack := int.from_bytes(body[:8])) in unpacker.packs:
                    writing.append(pool.submit(unpacker.write, pack, body[8:]))
                if len(writing) > 4:
                    writing.popleft().result()
            for rest in writing:
                rest.result()
        unpacker.finish()
    except BaseException:
        unpacker.undo()
        raise
    _send(Tag.DONE)


def _watch(root: Path) -> None:
    """Says DONE once it is watching, and again after each change to something that is kept."""
    import watchfiles

    from corral.backup.leftout import is_kept

    def await_parting() -> None:
        sys.stdin.buffer.read()
        orphaned.set()

    orphaned = threading.Event()
    threading.Thread(target=await_parting, daemon=True).start()
    root = root.resolve()
    batches = watchfiles.watch(
        root,
        watch_filter=None,
        step=500,
        rust_timeout=500,
        yield_on_timeout=True,
        stop_event=orphaned,
        ignore_permission_denied=True,
    )
    for count, batch in enumerate(batches):
        paths = (os.fsencode(path)[len(bytes(root)) + 1 :] for _, path in batch)
        if not count or any(is_kept(bytes(root), path) for path in paths):
            _send(Tag.DONE)


def main() -> None:
    verb, folder = sys.argv[1:]
    if verb != "watch":
        gc.disable()  # a short life, and no cycles: collecting would only revisit every entry
    if sys.platform == "linux":
        import fcntl

        for pipe in (0, 1):
            with suppress(OSError):  # fewer, larger reads
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
    with suppress(EOFError):  # the daemon has gone, or has given up
        try:
            {"scan": _scan, "restore": _restore, "watch": _watch}[verb](Path(folder))
        except CorralError as error:
            _send(Tag.FAILED, f"{error.code} {error.detail or error.message}".encode())
        except Exception as error:
            _send(Tag.FAILED, f"failed {error}".encode(errors="replace"))
    os._exit(0)  # freeing a large index object by object takes as long as building it


if __name__ == "__main__":
    main()
