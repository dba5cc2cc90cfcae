"""Running an approval that nobody has signed, in one `eth_call`. probe.vy is the other half."""

from corral.ledgers.evm import wallet_codec
from corral.ledgers.evm.contracts import contract
from corral.ledgers.evm.queries import side_account
from corral.ledgers.evm.rpc import Fault, Rpc, malformed
from corral.ledgers.interface import Order
from corral.model.simulations import Movement, Party, Simulation
from corral.model.spends import Approval, Payment

_PROBE = contract("probe")
_UNKNOWN = 2**256 - 1
_GAS = 16_000_000
_UNSIGNED = Approval(2**64, 0, "0x", "")


async def simulate(rpc: Rpc, wallet: str, owner: str, payment: Payment) -> Simulation:
    holders = {Party.WALLET: wallet, Party.PAYEE: payment.to, Party.SIDE: side_account(wallet)}
    if payment.call is None:
        watched = [(Party.WALLET, payment.asset), (Party.PAYEE, payment.asset)]
    else:
        watched = [(party, asset.id) for party in Party for asset in rpc.network.assets]
    data = wallet_codec.paying(wallet, Order(payment, _UNSIGNED)).data
    run = _PROBE.run(owner, wallet, data, [(holders[party], asset) for party, asset in watched])
    standing_in = {owner: {"code": "0x" + _PROBE.code.hex()}}
    answer = await rpc.one(("eth_call", [run.fields() | {"gas": hex(_GAS)}, "latest", standing_in]))
    if isinstance(answer, Fault) or answer == "0x":  # the latter, from one that ignores overrides
        return Simulation(None, why="Your node does not simulate.")
    taken, before, after = _PROBE.run.result(answer)
    if not len(watched) == len(before) == len(after):
        raise malformed()
    if not taken:
        if payment.call is not None:
            return Simulation(False, why="The contract or the wallet would refuse the call.")
        refuser = "payee" if payment.asset == rpc.network.coin.id else "token"
        return Simulation(False, why=f"The {refuser} or the wallet would refuse the transfer.")
    if payment.call is None and _UNKNOWN in (*before, *after):
        return Simulation(None, why="The token does not tell balances.")
    movements = (
        Movement(party, asset, new - old)
        for (party, asset), old, new in zip(watched, before, after, strict=True)
        if new != old and _UNKNOWN not in (old, new)
    )
    return Simulation(True, tuple(movements))
