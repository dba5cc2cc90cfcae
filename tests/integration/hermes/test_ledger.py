import pytest

from corral.ledgers.evm import inbox
from corral.ledgers.evm.ens import Control, Directory
from corral.ledgers.evm.inbox_courier import Overtaken
from corral.ledgers.evm.logs import head_of, scan
from corral.ledgers.evm.rpc import Fault
from corral.model.errors import CorralError
from integration.contracts.rig import CONTRACTS, compiler

ROOT = "0x" + "12" * 32


@pytest.mark.parametrize("name", ["inbox", "play_ens"])
def test_the_compiled_form_matches_the_source(name):
    assert compiler()["compiled"](name) == (CONTRACTS / f"{name}.json").read_text(encoding="utf-8")


async def test_the_inbox_logs_as_hermess_does(town, vectors):
    theirs = vectors["scenario"]["inbox"]["logs"][1]
    root, earlier = theirs["data"][:66], theirs["topics"][3]
    reply = inbox.post(town.settings.inbox, "alice.example.eth", root, earlier)
    assert reply.data[:4].hex() == "d80c4236"
    (ours,) = town.anvil.call("eth_getTransactionReceipt", await town.holder.send(reply))["logs"]
    assert (ours["data"][:66], len(ours["data"])) == (root, len(theirs["data"]))
    assert [ours["topics"][n] for n in (0, 1, 3)] == [theirs["topics"][n] for n in (0, 1, 3)]


async def test_a_refused_span_is_halved():
    class Stingy:
        async def one(self, request):
            first, last = (int(request[1][0][end], 16) for end in ("fromBlock", "toBlock"))
            if last - first >= 100:
                return Fault(-32005, "range too wide")
            served.extend(range(first, last + 1))
            return []

    served = []
    assert [last async for _, last in scan(Stingy(), {}, 5, 1000)][-1] == 1000
    assert served == list(range(5, 1001))


async def test_an_overtaken_transaction_is_never_sent(town):
    block, post = await head_of(town.rpc), inbox.post(town.settings.inbox, "a.eth", ROOT)
    before = await town.holder.count()
    await town.holder.send_unless_overtaken(post, block, before)
    with pytest.raises(Overtaken):  # as when a node answers for one block with the next one's state
        await town.holder.send_unless_overtaken(post, block + 1, before)
    with pytest.raises(Overtaken):
        await town.courier(town.holder.key, "laptop").send_unless_overtaken(post, block, before)
    assert await head_of(town.rpc) == block + 1


async def test_subnames_stay_under_their_parent(town):
    wrapper, stranger, owner = "0x" + "11" * 20, "0x" + "22" * 20, town.holder.key.address
    directory = Directory(town.rpc, town.settings.registry, wrapper)
    await town.holder.send(directory.subname(await directory.control("example.eth"), "a", stranger))
    with pytest.raises(CorralError, match="someone else's"):
        await directory.claim("a.example.eth", owner, {})
    with pytest.raises(CorralError, match="does not own"):
        await directory.claim("b.example.eth", stranger, {})
    await town.holder.send(*await directory.claim(" A.example.eth", owner, {}, retake=True))
    assert (await directory.control("a.example.eth")).owner == owner.lower()
    wrapped = directory.subname(Control("example.eth", owner, True, stranger), "b", owner)
    assert (wrapped.to, wrapped.data[:4].hex()) == (wrapper, "24c1af44")
