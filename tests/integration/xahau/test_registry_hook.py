"""The Registry Hook, and memory on the tokens that it holds. These run on a real node too."""

from importlib.resources import files
from pathlib import Path

import pytest

from corral.ledgers.xahau import registry, remarks
from corral.ledgers.xahau.addresses import account_id
from corral.ledgers.xahau.remarks_format import Cipher, State
from corral.ledgers.xahau.signing import Key
from corral.model.errors import CorralError
from corral.model.registry import Status
from corral.sandbox.xahau.guard import check
from support.setbacks import impoverish
from support.xahau import XAH, compile_hook, invoke, issued, xahau  # noqa: F401

KEY = bytes(range(32))


async def opened(node):
    key = await node.account()
    await node.must(key, registry.install())
    await node.must(key, registry.open_with(XAH))
    return key


async def enrolled(node, book, owner, about=""):
    agent = await node.account(10 * XAH)
    await node.must(agent, registry.register(book.address, XAH, owner.address, about))
    return agent


async def refusal(node, key, tx):
    outcome = await node.send(key, tx)
    return outcome.executions[0].words.decode() if outcome.result == "tecHOOK_REJECTED" else None


async def code(awaitable):
    with pytest.raises(CorralError) as raised:
        await awaitable
    return raised.value.code


def test_the_compiled_hook_is_its_source_and_keeps_the_guard_rules():
    source = Path(str(files("corral_resources") / "hooks" / "registry.c"))
    assert compile_hook(source) == registry.code()
    assert check(registry.code()).hook < 1000


async def test_one_remit_registers_and_only_the_owner_confirms(xahau):  # noqa: F811
    book, owner, stranger = await opened(xahau), await xahau.account(), await xahau.account()
    at, before = book.address, await xahau.balance(book.address)
    agent = await enrolled(xahau, book, owner, "é" * 85)
    (entry,) = (await registry.browse(xahau.client, at)).entries
    assert (entry.agent, entry.owner, entry.fee) == (agent.address, owner.address, XAH)
    assert (entry.status, entry.descriptor) == (Status.CLAIMED, "é" * 85)
    assert entry.ledger == (token := await xahau.client.entry(entry.token))["PreviousTxnLgrSeq"]
    assert (token["Issuer"], token["Owner"]) == (agent.address, at)
    assert await xahau.balance(at) == before + XAH + 200_000

    for key in (agent, stranger):
        assert await refusal(xahau, key, registry.vouch(at, agent.address)) == "not_owner"
    assert await refusal(xahau, owner, registry.vouch(at, stranger.address)) == "not_registered"
    await xahau.must(owner, registry.vouch(at, agent.address))
    again = await xahau.send(agent, registry.register(at, XAH, owner.address, "new words"))
    assert again.result == "tecDUPLICATE"
    hijack = registry.register(at, XAH, stranger.address, "")
    assert await refusal(xahau, agent, hijack) == "other_owner"
    entry = await registry.entry_of(xahau.client, at, agent.address)
    assert (entry.status, entry.descriptor) == (Status.CONFIRMED, "é" * 85)

    heir, other = await enrolled(xahau, book, owner), await enrolled(xahau, book, stranger)
    await xahau.must(stranger, registry.vouch(at, other.address))
    for unfit in (agent, heir, other, stranger):  # itself, unconfirmed, another's, unknown
        naming = registry.vouch(at, agent.address, unfit.address)
        assert await refusal(xahau, owner, naming) == "bad_successor"
    await xahau.must(owner, registry.vouch(at, heir.address))
    await xahau.must(owner, registry.vouch(at, agent.address, heir.address))
    assert await refusal(xahau, owner, registry.vouch(at, agent.address)) == "succeeded"
    circle = registry.vouch(at, heir.address, agent.address)
    assert await refusal(xahau, owner, circle) == "bad_successor"
    entry = await registry.entry_of(xahau.client, at, agent.address)
    assert (entry.status, entry.successor) == (Status.SUCCEEDED, heir.address)


async def test_bad_registrations_are_refused_and_the_master_key_can_go(xahau):  # noqa: F811
    book, owner, agent = await opened(xahau), await xahau.account(), await xahau.account()
    await xahau.must(book, registry.open_with(5))
    good = registry.register(book.address, XAH, owner.address, "")
    mint, evr = good["MintURIToken"], issued(owner, 1)
    for words, tx in [
        ("bad_fee", registry.register(book.address, XAH - 1, owner.address, "")),
        ("bad_fee", {name: value for name, value in good.items() if name != "Amounts"}),
        ("bad_fee", good | {"Amounts": [*good["Amounts"], {"AmountEntry": {"Amount": evr}}]}),
        ("bad_token", good | {"URITokenIDs": ["AB" * 32]}),
        ("bad_owner", {name: value for name, value in good.items() if name != "HookParameters"}),
        ("bad_owner", registry.register(book.address, XAH, agent.address, "")),
        ("bad_descriptor", registry.register(book.address, XAH, owner.address, "x" * 171)),
        ("bad_token", good | {"MintURIToken": mint | {"Flags": 1}}),
        ("bad_token", good | {"MintURIToken": {"URI": b"corral:other".hex().upper()}}),
        ("bad_request", invoke(book.address, FEE=bytes(8))),
    ]:
        assert await refusal(xahau, agent, tx) == words
    found = await registry.browse(xahau.client, book.address)
    assert (found.fee, found.entries, found.permanent) == (XAH, (), False)

    for tx in registry.make_permanent():
        await xahau.must(book, tx)
    assert (await registry.describe(xahau.client, book.address)).permanent
    assert await code(xahau.send(book, registry.install())) == "wrong_key"
    await xahau.must(agent, good)
    assert await code(registry.describe(xahau.client, owner.address)) == "not_a_registry"


async def test_a_registry_opens_with_a_fee_and_a_reserve_for_each_entry(xahau):  # noqa: F811
    book, agent = await xahau.account(), await xahau.account()
    good = registry.register(book.address, XAH, book.address, "")
    await xahau.must(book, registry.install())
    await xahau.must(book, {"TransactionType": "Invoke"})
    assert await refusal(xahau, agent, good) == "not_open"
    await impoverish(xahau, book)
    assert await refusal(xahau, book, registry.open_with(XAH)) == "no_reserve"
    await xahau.fund(book.address, 200_000)
    await xahau.must(book, registry.open_with(XAH))
    assert await refusal(xahau, agent, good) == "no_reserve"


async def test_a_successor_is_named_in_full(xahau):  # noqa: F811
    if not xahau.stand_in:
        pytest.skip("a real node may know this key from an earlier run")
    book, owner = await opened(xahau), await xahau.account()
    agent, heir = await enrolled(xahau, book, owner), Key.from_entropy((395).to_bytes(16))
    await xahau.fund(heir.address)
    await xahau.must(heir, registry.register(book.address, XAH, owner.address, ""))
    await xahau.must(owner, registry.vouch(book.address, heir.address))
    short = account_id(heir.address).removesuffix(b"\0")
    naming = invoke(book.address, AGENT=account_id(agent.address), NEXT=short)
    assert await refusal(xahau, owner, naming) == "bad_successor"


def test_foreign_state_is_no_entry():
    for key, data in [(bytes(32), b"\1"), (b"\xff" * 32, bytes(256)), (bytes(32), b"\1" * 200)]:
        assert registry._entry(key, data) is None


async def test_history_has_the_last_good_state(xahau):  # noqa: F811
    book, owner, client = await opened(xahau), await xahau.account(), xahau.client
    assert (
        await code(remarks.read(client, (await xahau.account(0)).address, KEY))
        == "unfunded_account"
    )
    assert await code(remarks.read(client, owner.address, KEY)) == "not_registered"
    agent = await enrolled(xahau, book, owner)
    at, cipher = agent.address, Cipher(KEY, registry.token_id(agent.address))

    async def write(old=None, **changes):
        held = await remarks.fetch(client, at)
        tx = cipher.writing(held, old or cipher.open(held), pulse=1, pointer=b"", changes=changes)
        await xahau.must(agent, tx)
        return tx

    async def mended():
        found = await remarks.survey(client, at, KEY)
        await write(cipher.open(found.good))
        assert (await remarks.read(client, at, KEY)).values == {"v": "y" * 6900}
        assert not (await remarks.survey(client, at, KEY)).trouble
        return found.trouble.code

    first = await write(v="x" * 6900)
    await write(v="y" * 6900)
    await xahau.must(agent, first)
    assert await mended() == "rolled_back"
    for trouble, value in (("missing_chunk", {}), ("broken_seal", {"RemarkValue": "00"})):
        remark = {"RemarkName": b"m07".hex().upper(), **value}
        await xahau.must(agent, first | {"Remarks": [{"Remark": remark}]})
        assert await code(remarks.read(client, at, KEY)) == trouble
        assert await mended() == trouble
    forged = Cipher(bytes(32), cipher.object_id).writing({}, State(), pulse=1, pointer=b"")
    await xahau.must(agent, forged)
    assert await mended() == "wrong_remarks_key"

    await xahau.must(book, {"TransactionType": "URITokenBurn", "URITokenID": cipher.object_id})
    assert await code(remarks.read(client, at, KEY)) == "burnt_token"
    await xahau.must(agent, registry.register(book.address, XAH, owner.address, ""))
    assert await mended() == "rolled_back"
