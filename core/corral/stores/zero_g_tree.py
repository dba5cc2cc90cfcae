"""0G's Merkle tree, whose root is a blob's address there and in Hermes."""

from eth_hash.auto import keccak

CHUNK = 256
SEGMENT_CHUNKS = 1024


def chunks_in(size: int) -> int:
    return -(-size // CHUNK)


def _above(level: list[bytes]) -> list[bytes]:
    pairs = [keccak(left + right) for left, right in zip(level[::2], level[1::2], strict=False)]
    return pairs + level[2 * len(pairs) :]


def _hex(node: bytes) -> str:
    return "0x" + node.hex()


class Tree:
    """The root does not fix the length: zeros at the end of the data may change nothing."""

    def __init__(self, data: bytes) -> None:
        count = max(1, chunks_in(len(data)))
        unit = max(1, (1 << (count - 1).bit_length()) // 16)
        self.chunks = -(-count // unit) * unit
        padded = data.ljust(self.chunks * CHUNK, b"\0")
        self._levels = [[keccak(padded[at : at + CHUNK]) for at in range(0, len(padded), CHUNK)]]
        while len(self._levels[-1]) > 1:
            self._levels.append(_above(self._levels[-1]))
        self.root = _hex(self._levels[-1][0])

    def nodes(self) -> list[tuple[bytes, int]]:
        """The full subtrees, largest first, each with its height."""
        heights = [h for h in reversed(range(self.chunks.bit_length())) if self.chunks >> h & 1]
        return [(self._levels[h][(self.chunks >> h) - 1], h) for h in heights]

    def proof(self, segment: int) -> dict[str, list[str] | list[bool]]:
        levels = self._levels[SEGMENT_CHUNKS.bit_length() - 1 : -1]
        lemma, path = [_hex(levels[0][segment])] if levels else [], []
        for level in levels:
            if segment ^ 1 < len(level):
                lemma.append(_hex(level[segment ^ 1]))
                path.append(segment % 2 == 0)
            segment //= 2
        return {"lemma": [*lemma, self.root], "path": path}


def root_of(data: bytes) -> str:
    return Tree(data).root
