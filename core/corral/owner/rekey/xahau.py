"""The move on a Xahau network: the accounts, the treasuries' approver, and the agents' memory."""

from msgspec.structs import replace

from corral.keys import lineage
from corral.keys.lineage import Accounts, Lineage
from corral.keys.xahau import StandIn
from corral.ledgers.interface import Progress
from corral.ledgers.xahau import moving, remarks
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.moving import Mover
from corral.ledgers.xahau.reading import Ledger
from corral.ledgers.xahau.remarks_format import Cipher, Remarks, State, remarks_of
from corral.model.errors import CorralError
from corral.model.networks import Network
from corral.owner.audit import tables as outflows
from corral.owner.audit.log import record
from corral.owner.context import Owner
from corral.owner.rekey import fleet_records, records
from corral.owner.rekey.records import Leftover
from corral.owner.xahau import accounts
from corral.owner.xahau.remarks_keys import remarks_key


async def _counted(owner: Owner, client: Client) -> Accounts | None:
    """Once only, and on disk before any account changes: it fixes which address each key is for."""
    keys, chain_id = owner.keys.need_owner(), client.network.chain_id
    *earlier, last = keys.lineage.formers
    if chain_id not in last.xahau:
        if not (counts := await moving.count_accounts(client, keys.former[-1])):
            return None
        last = replace(last, xahau=last.xahau | {chain_id: counts})
        lineage.save(owner.home, keys, replace(keys.lineage, formers=(*earlier, last)))
    return last.xahau[chain_id]


async def move(owner: Owner, network: Network, progress: Progress) -> None:
    custody, keys = await accounts.custody(owner, network.name), owner.keys.need_owner()
    agents = fleet_records.agents_by_wallet(owner, network.name)
    if not (counts := await _counted(owner, custody.client)):
        if agents:
            raise CorralError("node_error", "The node knows none of your accounts. Choose another.")
        return
    mover, device = Mover(custody.client, keys, owner.home), owner.keys.need_device().evm.address
    accounts.address(owner, network.name)  # so that it is known while locked

    async def secure(purpose: str, called: str, advice: str) -> bool:
        if not (held := await mover.secure(purpose)):
            what = f"Neither your old nor your new words can sign for {called} on {network.label}."
            records.note(owner, Leftover(what, advice))
        return held

    taken = "Someone has taken it: pay nothing more into it."
    has_main = await secure("", f"your account {mover.new.key().address}", taken)
    treasuries, names = list[int](), list[str]()
    for number in range(counts.treasury):
        progress(f"Treasury {number + 1} of {counts.treasury}")
        address = (key := mover.new.treasury(number)).address
        if address in agents and isinstance(key, StandIn):  # to reconciliation, a new key is a loss
            outflows.expect(owner, agents[address].id, network.name, "", key.key.address, 0)
        names.append(agents[address].name if address in agents else address)
        if await secure(f"treasury/{number}", f"the treasury of {names[-1]}", taken):
            treasuries.append(number)
            if not await mover.is_genuine(address):
                what = f"The treasury of {names[-1]} does not run Corral's Hook alone."
                records.note(owner, Leftover(what, "Withdraw all that it holds."))
            elif await mover.replace_approver(number, device):
                summary = f"Moved the treasury {address} on {network.label} to the new words."
                agent_id = agents[address].id if address in agents else ""
                record(owner, "rekey", summary, agent_id, network=network.name)
    if not has_main:
        raise CorralError(
            "account_taken",
            "Whoever has taken your main account can change your treasuries' limits and signers. "
            "Give up this step, then withdraw all that they hold to another address.",
        )
    await record_lineage(owner, network, keys.lineage)
    for number in range(counts.registry):
        await mover.secure(f"registry/{number}")  # nobody can sign for a permanent one
    for number in treasuries:
        progress(f"Identity {number + 1} of {counts.treasury}")
        advice = (
            "Its treasury can get no new signer: withdraw from it before you recover the agent."
        )
        purpose = f"identity/{mover.new.treasury(number).address}"
        await secure(purpose, f"the identity of {names[number]}", advice)
    progress("Sealing the fleet record")
    for found in await custody.discover(keys):
        (view,) = await custody.views(found.factory, [found.address])
        if view:
            await fleet_records.carry(owner, custody, found, agents.get(found.address), view.signer)


async def record_lineage(owner: Owner, network: Network, wanted: Lineage) -> None:
    keys, client = owner.keys.need_owner(), (await accounts.custody(owner, network.name)).client
    if network.chain_id not in wanted.formers[-1].xahau:
        return
    if not lineage.says(keys, await moving.recorded_lineage(client, keys), wanted):
        await Mover(client, keys, owner.home).record_lineage(lineage.seal(keys, wanted))


async def reseal_memory(owner: Owner, network: Network, progress: Progress) -> None:
    custody, keys = await accounts.custody(owner, network.name), owner.keys.need_owner()
    records.need_moved(owner, network.name)
    ledger = await Ledger.latest(custody.client)
    for found in await custody.discover(keys):
        at = found.address
        identity = custody.account(keys.xahau_on(network.chain_id).identity(at), at)
        old, new = (remarks_key(each, network, at) for each in (keys.former[-1], keys))
        for place in remarks.places((await ledger.known_config(at)).identity):
            held = remarks_of(await custody.client.entry(place))
            if held and _opened(Cipher(new, place), held) is None:
                progress(identity.address)
                await _rewrite(identity, Cipher(old, place), Cipher(new, place), held, old)


def _opened(cipher: Cipher, held: Remarks) -> State | None:
    try:
        return cipher.open(held)
    except CorralError as error:
        if error.code == "data_too_new":
            raise
        return None


async def _rewrite(identity: Account, old: Cipher, new: Cipher, held: Remarks, key: bytes) -> None:
    """A sealed value's slots can never change, so it is sealed again in others."""
    state = _opened(old, held)
    if state is None and old.object_id == remarks.places(identity.address)[0]:
        state = old.open((await remarks.survey(identity.client, identity.address, key)).good)
    if state is not None:
        await identity.do(
            new.writing(
                held,
                State(state.generation),
                pulse=state.pulse,
                pointer=state.pointer,
                changes=state.values,
                sealing=state.sealed,
            )
        )
