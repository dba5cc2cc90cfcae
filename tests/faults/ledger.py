"""What happened, read straight from anvil and without Corral's own decoding."""

from eth_hash.auto import keccak

from faults.checks import Transfer
from support.anvil import AnvilError


def _hashed(signature):
    return "0x" + keccak(signature.encode()).hex()


_TRANSFER = _hashed("Transfer(address,address,uint256)")
_NEW_SIGNER = _hashed("SignerChanged(address,uint256)")
_PAY_APPROVED = _hashed("pay_approved(bytes32,address,uint256,address,uint256,bytes)")[:10]
_PULSE = _hashed("pulse(bytes)")[:10] + f"{32:064x}{0:064x}"


def _address(word):
    return "0x" + word[-40:]


async def transfers(stage, agent):
    """Every token that left the agent's wallet."""
    call, found, signer = stage.chain.call, [], ""
    query = {"fromBlock": "0x0", "address": [stage.token, agent.wallet]}
    for log in await call("eth_getLogs", query | {"topics": [[_TRANSFER, _NEW_SIGNER]]}):
        event, *parties = log["topics"]
        if event == _NEW_SIGNER:
            signer = _address(log["data"][:66])
        elif _address(parties[0]) == agent.wallet:
            sent = await call("eth_getTransactionByHash", log["transactionHash"])
            to, amount = _address(parties[1]), int(log["data"], 16)
            time, approved = int(log["blockTimestamp"], 16), sent["input"].startswith(_PAY_APPROVED)
            found.append(Transfer(agent.name, to, amount, time, approved, sent["from"], signer))
    return found


async def takes_key(stage, agent, signer):
    """Whether the wallet would let this key do what only its signer may."""
    try:
        await stage.chain.call("eth_call", {"from": signer, "to": agent.wallet, "data": _PULSE})
    except AnvilError:
        return False
    return True
