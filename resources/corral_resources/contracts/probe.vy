# pragma version 0.4.3
"""
@title Corral probe
@notice Never deployed. For one `eth_call` it stands in the owner's place and says yes to any
        signature, so that the wallet's own code runs a payment that nobody has signed.
"""

import assets
import authority

MAX_DATA: constant(uint256) = 25600
MAX_WATCHED: constant(uint256) = 72

struct Watched:
    holder: address
    asset: address


@external
@payable
def __default__():
    pass


@external
@view
def isValidSignature(digest: bytes32, signature: Bytes[authority.MAX_SIGNATURE]) -> bytes32:
    return authority.ERC1271_YES


@external
def run(
    wallet: address, data: Bytes[MAX_DATA], watched: DynArray[Watched, MAX_WATCHED]
) -> (bool, DynArray[uint256, MAX_WATCHED], DynArray[uint256, MAX_WATCHED]):
    """
    @return Whether the wallet took `data`, and each balance before and after.
    """
    before: DynArray[uint256, MAX_WATCHED] = self._balances(watched)
    taken: bool = raw_call(wallet, data, revert_on_failure=False)
    return taken, before, self._balances(watched)


@internal
@view
def _balances(watched: DynArray[Watched, MAX_WATCHED]) -> DynArray[uint256, MAX_WATCHED]:
    found: DynArray[uint256, MAX_WATCHED] = []
    for each: Watched in watched:
        if each.asset == empty(address):
            found.append(each.holder.balance)
            continue
        answered: bool = False
        answer: Bytes[32] = b""
        answered, answer = raw_call(
            each.asset,
            abi_encode(each.holder, method_id=method_id("balanceOf(address)")),
            max_outsize=32,
            gas=200_000,
            is_static_call=True,
            revert_on_failure=False,
        )
        found.append(convert(answer, uint256) if answered and len(answer) == 32 else assets.UNKNOWN)
    return found
