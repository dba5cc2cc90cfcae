"""What the daemon and its worker say to each other: a tag, a length, and that many bytes."""

import struct
from enum import IntEnum

HEADER = struct.Struct(">BI")


class Tag(IntEnum):
    PAGE = 1  # of the index, or of a listing
    PACK = 2  # a zstd frame; when restoring, after its number in 8 bytes
    DONE = 3  # the sender has no more of the above
    FAILED = 4  # an error's code, a space, and its detail
