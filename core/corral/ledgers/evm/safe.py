"""A Safe (1.3 or later) as a wallet's owner. It only vouches for signatures, and sends nothing."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from corral.keys.typed import Typed
from corral.ledgers.evm.contracts import Function
from corral.ledgers.evm.rpc import Fault, Rpc
from corral.ledgers.evm.wallet_codec import checksummed
from corral.model.errors import CorralError

MOST_SIGNATURES = 1024 // 65  # that a wallet takes
_PROBE = bytes(32)


def _function(name: str, output: str, *inputs: str) -> Function:
    described = [{"name": "", "type": each} for each in inputs]
    abi = {"type": "function", "name": name, "inputs": described}
    return Function(abi | {"outputs": [{"name": "", "type": output}]})


_OWNERS = _function("getOwners", "address[]")
_THRESHOLD = _function("getThreshold", "uint256")
_MESSAGE_HASH = _function("getMessageHash", "bytes32", "bytes")


class Quorum(Struct, frozen=True):
    """Whose signatures count, and how many it takes."""

    members: tuple[str, ...]
    threshold: int

    def counted(self, signatures: Mapping[str, bytes]) -> list[str]:
        """Those who have signed and are members now, in the order that a Safe wants."""
        return sorted(signatures.keys() & set(self.members), key=str.lower)

    def joined(self, signatures: Mapping[str, bytes]) -> bytes | None:
        """None while there are too few."""
        counted = self.counted(signatures)
        if len(counted) < self.threshold:
            return None
        return b"".join(signatures[member] for member in counted[: self.threshold])


def _declined(answer: Any) -> bool:
    return answer == "0x" or (isinstance(answer, Fault) and answer.reverted)


async def quorum(rpc: Rpc, safe: str) -> Quorum:
    calls = _OWNERS(safe), _THRESHOLD(safe), _MESSAGE_HASH(safe, _PROBE)
    owners, threshold, hashed = await rpc.batch([each.call() for each in calls], signing=True)
    if _declined(owners) or _declined(threshold):
        raise CorralError(
            "not_a_safe",
            f"{safe} is not a Safe on {rpc.network.label}. Check the address and the network.",
        )
    found = Quorum(
        tuple(map(checksummed, _OWNERS.result(owners)[0])), _THRESHOLD.result(threshold)[0]
    )
    expected = Typed.of("SafeMessage", rpc.network.chain_id, safe, _PROBE).digest
    signs = not _declined(hashed) and _MESSAGE_HASH.result(hashed)[0] == expected
    if not signs or not 0 < found.threshold <= MOST_SIGNATURES:
        raise CorralError(
            "safe_cannot_sign",
            f"The Safe {safe} cannot sign for a wallet. It has to be of version 1.3 or later, have "
            f"Safe's usual fallback handler, and need at most {MOST_SIGNATURES} signatures.",
        )
    return found
