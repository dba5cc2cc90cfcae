"""What the agent's programs print, kept in the daemon's own folder and bounded in size."""

import asyncio
import codecs
import time
from contextlib import suppress
from pathlib import Path

from corral.protocol.computer import LogPage

SEGMENT = 2**20  # two are kept
_PAGE = 2**16


class Log:
    """Each file is named for the offset of its first byte, so offsets outlast a restart."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._starts = sorted(int(file.stem) for file in folder.glob("[0-9]*.log"))
        self._end = 0
        if self._starts:
            self._end = self._starts[-1] + self._file(self._starts[-1]).stat().st_size
        self._grown = asyncio.Event()
        self._at_line_start = True

    def _file(self, start: int) -> Path:
        return self._folder / f"{start}.log"

    def write(self, data: bytes) -> None:
        """On a full disk the output is lost, and the harness runs on."""
        with suppress(OSError):
            if not self._starts or self._end - self._starts[-1] >= SEGMENT:
                self._folder.mkdir(mode=0o700, exist_ok=True)
                while len(self._starts) > 1:
                    self._file(self._starts.pop(0)).unlink(missing_ok=True)
                self._starts.append(self._end)
            with self._file(self._starts[-1]).open("ab", buffering=0) as file:
                self._end += file.write(data)
            self._at_line_start = data.endswith(b"\n")
            self._grown.set()
            self._grown = asyncio.Event()

    def note(self, text: str) -> None:
        """A line of the supervisor's own."""
        stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime())
        self.write((b"" if self._at_line_start else b"\n") + f"[{stamp} UTC] {text}\n".encode())

    async def read(self, offset: int | None, wait: float = 0) -> LogPage:
        page = self._page(offset)
        if not page.text and wait:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._grown.wait(), wait)
            return self._page(page.offset)
        return page

    def _page(self, offset: int | None) -> LogPage:
        first = self._starts[0] if self._starts else 0
        if offset is None or offset > self._end:  # beyond the end: from another machine's log
            offset = max(first, self._end - _PAGE)
        start, data = max(offset, first), b""
        for segment in self._starts:
            with suppress(OSError), self._file(segment).open("rb") as file:
                file.seek(max(0, start - segment))
                data += file.read(_PAGE - len(data))
        # A character that the page's end cuts in two is left for the next page.
        text, used = codecs.utf_8_decode(data, "replace", False)
        return LogPage(text, start + used, start - offset)
