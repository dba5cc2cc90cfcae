"""On a computer that has only the new words: learning the former ones from a ledger."""

from msgspec.structs import replace

from corral.keys import lineage
from corral.keys.device import certify, read_certificate
from corral.keys.lineage import Lineage
from corral.keys.owner import OwnerKeys
from corral.model.networks import LEZ, XAHAU, Network
from corral.owner.context import Owner
from corral.owner.rekey import records


def certificate_by(keys: OwnerKeys, present: bytes) -> bytes:
    device = read_certificate(present)
    return certify(keys, device.noise_key, device.evm_address, device.name)


async def _recorded(owner: Owner, network: Network) -> bytes:
    keys = owner.keys.need_owner()
    if network.ledger == XAHAU:
        from corral.ledgers.xahau import moving as on_xahau
        from corral.owner.xahau import accounts

        client = (await accounts.custody(owner, network.name)).client
        return await on_xahau.recorded_lineage(client, keys)
    from corral.ledgers.evm import moving, queries

    async with queries.connected(network) as rpc:
        return await moving.recorded_lineage(rpc, keys)


def _merged(ours: Lineage, theirs: Lineage) -> Lineage:
    """Each network knows its own accounts, even if the move stopped before the others heard."""
    pairs = zip(ours.formers or theirs.formers, theirs.formers, strict=True)
    formers = tuple(replace(a, xahau=b.xahau | a.xahau) for a, b in pairs)
    return Lineage(formers, theirs.moving and (ours.moving or not ours.formers))


async def learn(owner: Owner, network: Network) -> bool:
    """Whether a move to these words is unfinished. It can then be resumed here."""
    keys = owner.keys.need_owner()
    if network.ledger == LEZ:
        return False
    found = lineage.unseal(keys, await _recorded(owner, network))
    if found and (merged := _merged(keys.lineage, found)) != keys.lineage:
        lineage.save(owner.home, keys, merged)
    if not keys.lineage.moving:
        return False
    device = owner.keys.need_device()
    if not (move := records.latest(owner)):
        from corral.owner.rekey import leftovers

        device.certificate = certificate_by(keys, device.certificate)
        move = records.Move(
            old=keys.former[-1].evm.address,
            new=keys.evm.address,
            certificate=device.certificate,
            networks=(),
            restored=True,
            leftovers=leftovers.listed(owner, [network.name], keys.former[-1].evm.address),
        )
    records.save(
        owner, replace(move, networks=tuple(dict.fromkeys((*move.networks, network.name))))
    )
    records.sound(owner)
    return True
