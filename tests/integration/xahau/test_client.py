import asyncio
import os
from contextlib import asynccontextmanager, closing

import aiohttp
import msgspec
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from corral.ledgers.evm.rpc import Fault
from corral.ledgers.xahau import codec, ids
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.outcomes import validated
from corral.ledgers.xahau.sender import LIFETIME, Sender, State
from corral.ledgers.xahau.signing import multisigned
from corral.model.errors import CorralError
from support.xahau import XAH, issued, payment, recorded
from support.xahau import xahau as xahau


class Flaky:
    """Stands before the node, and loses the requests or the answers of the methods named."""

    def __init__(self):
        self.requests, self.answers, self.blobs = set(), set(), set()


@asynccontextmanager
async def connected(network):
    client = Client(network)
    try:
        yield client
    finally:
        await client.close()


@asynccontextmanager
async def behind_flaky(xahau, *others):
    flaky = Flaky()

    async def handle(request):
        call = await request.json()
        if call["method"] == "submit":
            flaky.blobs.add(call["params"][0]["tx_blob"])
        if call["method"] not in flaky.requests:
            async with http.post(xahau.url, json=call) as reply:
                if call["method"] not in flaky.answers:
                    return web.Response(body=await reply.read())
        return web.Response(status=502)

    application = web.Application()
    application.router.add_post("/", handle)
    async with aiohttp.ClientSession() as http, Server(application, host="127.0.0.1") as server:
        network = msgspec.structs.replace(xahau.network, nodes=(str(server.make_url("/")), *others))
        async with connected(network) as client:
            yield flaky, client


async def code_of(work):
    with pytest.raises(CorralError) as refusal:
        await work
    return refusal.value.code


async def test_a_lost_answer_is_unknown_and_pays_once_across_a_restart(xahau, tmp_path):
    payer, payee = await xahau.account(), await xahau.account(XAH)
    tx = payment(payee.address, 7)
    async with behind_flaky(xahau) as (flaky, client):
        flaky.answers = {"submit", "tx"}
        with closing(Sender(client, payer, tmp_path)) as sender:
            assert (await sender.send("rent", tx)).state is State.UNKNOWN
            await xahau.close_ledger(LIFETIME + 2)
            assert (await sender.wait("rent", 0.05)).state is State.UNKNOWN
        flaky.answers = set()
        with closing(Sender(client, payer, tmp_path)) as sender:
            assert (await sender.submit("rent", tx)).delivered == 7
            assert (await sender.submit("rent", tx)).ok
            assert await code_of(sender.send("rent", payment(payee.address, 8))) == "label_reused"
    assert (len(flaky.blobs), await xahau.balance(payee.address)) == (1, XAH + 7)


@pytest.mark.parametrize("displaced", [False, True])
async def test_it_is_signed_again_only_once_it_can_never_apply(xahau, tmp_path, displaced):
    payer, payee = await xahau.account(), await xahau.account(XAH)
    tx = payment(payee.address, 7)
    async with behind_flaky(xahau) as (flaky, client):
        with closing(Sender(client, payer, tmp_path)) as sender:
            flaky.requests = {"submit"}
            first = await sender.send("rent", tx)
            await xahau.close_ledger(LIFETIME)
            await sender.refresh()
            assert await sender.send("rent", tx) == first
            await (
                xahau.must(payer, payment(payee.address, 1)) if displaced else xahau.close_ledger()
            )
            assert (await sender.wait("rent")).state is State.EXPIRED
            flaky.requests = set()
            async with xahau.closing():
                assert (await sender.submit("rent", tx)).hash != first.hash
    assert await xahau.balance(payee.address) == XAH + 7 + displaced


async def test_a_sending_older_than_the_nodes_history_holds_up_no_like_one(
    xahau, tmp_path, monkeypatch
):
    key, payee = await xahau.account(), await xahau.account()
    tx, lookup = payment(payee.address, XAH), xahau.client.rpc.batch
    with closing(Account(xahau.client, key, tmp_path)) as account:
        old = await account.send("old", tx)
        await xahau.close_ledger(LIFETIME + 1)

        async def pruned(calls, **more):
            lost = (call[1][0].get("transaction") == old.hash for call in calls)
            answers = zip(lost, await lookup(calls, **more), strict=True)
            return [Fault(message="txnNotFound") if gone else each for gone, each in answers]

        async def no_history(*_):
            for outcome in ():
                yield outcome

        monkeypatch.setattr(xahau.client.rpc, "batch", pruned)
        monkeypatch.setattr(xahau.client, "history", no_history)
        async with xahau.closing(), asyncio.timeout(10):
            assert await account.do(tx) != old.hash
        assert not account.sender.unfinished()
        assert await code_of(account.submit("old", tx)) == "outcome_unknown"
        monkeypatch.undo()
        assert (await account.submit("old", tx)).hash == old.hash


async def test_the_next_node_is_tried_and_the_network_is_checked(xahau, tmp_path):
    async with behind_flaky(xahau, xahau.url) as (flaky, client):
        flaky.requests = {"account_info"}
        assert await client.account(xahau.genesis.address)
    async with connected(msgspec.structs.replace(xahau.network, chain_id=7)) as client:
        with closing(Sender(client, xahau.genesis, tmp_path)) as sender:
            tx = {"TransactionType": "AccountSet"}
            assert await code_of(sender.send("x", tx)) == "wrong_chain"
            assert sender.get("x") is None


async def test_refusals_are_named_and_hold_up_nothing(xahau):
    owner, stranger = await xahau.account(), await xahau.account(0)
    tx = payment(xahau.genesis.address, 1)
    assert await code_of(xahau.send(stranger, tx)) == "unfunded_account"
    assert await code_of(xahau.sender(owner).send("x", tx, fee_cap=9)) == "fee_too_high"
    borrowed = xahau.sender(stranger, owner.address)
    assert await code_of(borrowed.submit("x", tx)) == "wrong_key"
    await xahau.must(owner, {"TransactionType": "SetRegularKey", "RegularKey": stranger.address})
    async with xahau.closing():
        outcomes = await asyncio.gather(*(borrowed.submit(label, tx) for label in "xyz"))
    assert len({outcome.hash for outcome in outcomes if outcome.ok}) == 3


async def test_pages_come_from_one_ledger(xahau):
    owner = await xahau.account()
    await xahau.must(owner, {"TransactionType": "TicketCreate", "TicketCount": 250})
    mint = {"TransactionType": "URITokenMint", "URI": "61"}
    await xahau.must(owner, mint)
    call, asked = xahau.client.call, []

    async def in_small_pages(method, *absent, **params):
        asked.append(params.get("ledger_index"))
        await call("ledger_accept")
        return await call(method, *absent, **params | {"limit": 2 if "forward" in params else 100})

    xahau.client.call = in_small_pages
    assert len(await xahau.client.objects(owner.address)) == 251
    assert asked[0] == "validated" and len(set(asked[1:])) == 1 and isinstance(asked[1], int)
    assert len(await xahau.client.objects(owner.address, "uri_token")) == 1
    kinds = [one.tx["TransactionType"] async for one in xahau.client.history(owner.address)]
    assert kinds == ["URITokenMint", "TicketCreate", "Payment"]


async def test_issued_money_and_what_a_partial_payment_delivers(xahau):
    issuer, payer, payee = await xahau.issuer(), await xahau.account(), await xahau.account()
    await xahau.trust(payer, issuer, 3)
    large = payment(payee.address, issued(issuer, 5000))
    assert (await xahau.send(payer, large)).result == "tecPATH_DRY"
    await xahau.trust(payee, issuer)
    assert (await xahau.send(payer, large)).result == "tecPATH_PARTIAL"
    assert (await xahau.must(payer, large | {"Flags": 1 << 17})).delivered.value == "3"

    uri = os.urandom(8).hex().encode()
    token = {"URITokenID": ids.uritoken_id(payer.address, uri), "Amount": issued(issuer, 2)}
    await xahau.must(payer, {"TransactionType": "URITokenMint", "URI": ids.to_hex(uri)})
    buy = {"TransactionType": "URITokenBuy", **token}
    assert (await xahau.send(payee, buy)).result == "tecNO_PERMISSION"
    await xahau.must(payer, {"TransactionType": "URITokenCreateSellOffer", **token})
    await xahau.must(payee, buy)
    sold, missing = await xahau.client.entries([token["URITokenID"], "AB" * 32])
    assert (sold["Owner"], missing) == (payee.address, None)
    (line,) = (await xahau.client.call("account_lines", account=payee.address))["lines"]
    assert line["balance"] == "1"


async def test_what_a_key_leaves_on_an_account_can_be_cleared(xahau):
    owner, friend = await xahau.account(), await xahau.account()
    entries = [{"SignerEntry": {"Account": friend.address, "SignerWeight": 1}}]
    for kind, fields in {
        "SignerListSet": {"SignerQuorum": 1, "SignerEntries": entries},
        "DepositPreauth": {"Authorize": friend.address},
        "CheckCreate": {"Destination": friend.address, "SendMax": "5"},
        "OfferCreate": {"TakerGets": "5", "TakerPays": issued(friend, 1)},
    }.items():
        await xahau.must(owner, {"TransactionType": kind, **fields})
    tx = await xahau.sender(owner).prepare(payment(friend.address, 1)) | {"Fee": "20"}
    joint = multisigned(tx, friend.cosign(tx))
    forged = codec.encode(codec.decode(bytes.fromhex(joint.blob)) | {"Amount": "2"})
    assert await code_of(xahau.client.call("submit", tx_blob=forged.hex())) == "node_error"
    assert (await xahau.client.call("submit", tx_blob=joint.blob))["engine_result"] == "tesSUCCESS"
    left = {one["LedgerEntryType"]: one for one in await xahau.client.objects(owner.address)}
    for kind, fields in {
        "SignerListSet": {"SignerQuorum": 0},
        "DepositPreauth": {"Unauthorize": friend.address},
        "CheckCancel": {"CheckID": left["Check"]["index"]},
        "OfferCancel": {"OfferSequence": left["Offer"]["Sequence"]},
    }.items():
        await xahau.must(owner, {"TransactionType": kind, **fields})
    assert await xahau.client.objects(owner.address) == []
    assert (await xahau.client.account(owner.address)).owner_count == 0


async def test_the_stand_in_names_what_it_cannot_do(xahau):
    if not xahau.stand_in:
        pytest.skip("a real node can")
    with pytest.raises(CorralError) as refusal:
        await xahau.send(xahau.genesis, {"TransactionType": "ClaimReward"})
    assert "does not support ClaimReward" in refusal.value.detail


def test_captured_outcomes_are_read():
    outcomes = [validated(capture["result"]) for capture in recorded("captured-tx.json")]
    assert all(outcome.ok for outcome in outcomes)
    assert any(outcome.executions for outcome in outcomes)
