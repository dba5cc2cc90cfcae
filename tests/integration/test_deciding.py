"""The owner's use cases, against a real daemon and a real chain."""

import asyncio
import json

import pytest
from msgspec.structs import replace
from web3 import Web3
from web3.exceptions import ContractLogicError

from corral.agent.home import Home
from corral.ledgers.evm.wallet_codec import WALLET
from corral.model.errors import CorralError
from corral.model.limits import Limit
from corral.model.spends import Approval, State
from corral.owner import approvals, cards, checking, freezing, intake, wallets
from corral.protocol.messages import Approve, Cursor, Event, SpendChanged, Unfreeze
from support.node import Drop, flaky_node
from support.world import PAYEE, USDC, playground, until


async def refusal(work):
    with pytest.raises(CorralError) as raised:
        await work
    return raised.value.code


async def approved(world, spend, **options):
    request = await approvals.approve(world.owner, await world.request(spend), **options)
    return await approvals.outcome(world.owner, request)


def signers_call(world, transaction):
    """What a script that has stolen the daemon's key can do."""
    web3 = Web3(Web3.HTTPProvider(world.anvil.url))
    account = web3.eth.account.from_key(Home(world.daemon().home).identity().signer_secret)
    fields = {"from": account.address, "to": transaction.to, "data": transaction.data}
    fields |= {
        "gas": web3.eth.estimate_gas(fields),
        "gasPrice": web3.eth.gas_price,
        "chainId": web3.eth.chain_id,
        "nonce": web3.eth.get_transaction_count(account.address),
    }
    tx = web3.eth.send_raw_transaction(account.sign_transaction(fields).raw_transaction)
    web3.eth.wait_for_transaction_receipt(tx, poll_latency=0.01)


async def test_a_yes_pays_exactly_once_and_a_no_moves_nothing(world):
    spend = await world.spend("500", reason="A year of data")
    assert (spend["state"], spend["cause"], world.balance()) == ("pending", "per_payment", 0)
    shown = await world.request(spend)
    card = cards.card(world.owner, shown)
    assert (card.amount, card.balance_after, card.obstacle) == ("500 USDC", "9500 USDC", None)
    assert card.why == "Over its limit of 50 USDC a payment."

    clicks = await asyncio.gather(
        *(approvals.approve(world.owner, shown) for _ in range(2)), return_exceptions=True
    )
    assert sorted(getattr(click, "code", "") for click in clicks) == ["", "already_decided"]
    assert (await approvals.outcome(world.owner, shown)).state is State.SETTLED
    assert world.balance() == 500 * USDC
    assert (await world.spend("50"))["state"] == "settled"  # the yes used none of its budget

    second = await world.request(await world.spend("600", key="second"))
    assert (await approvals.deny(world.owner, second, "Too dear")).state is State.DENIED
    told = await world.spend("600", key="second")
    assert (told["state"], told["denial"]) == ("denied", "Too dear")
    assert await refusal(approvals.approve(world.owner, second)) == "already_decided"
    assert world.balance() == 550 * USDC
    assert world.owner.store.inbox() == []


async def test_the_signer_alone_cannot_get_past_the_limits(world):
    def spend(number, amount):
        arguments = number.to_bytes(32), world.usdc.id, amount, PAYEE
        signers_call(world, WALLET.spend(world.wallet(), *arguments))

    with pytest.raises(ContractLogicError, match="per payment"):
        spend(1, 50 * USDC + 1)
    for number in range(4):
        spend(number, 50 * USDC)
    with pytest.raises(ContractLogicError, match="per period"):
        spend(9, 1)
    assert world.balance() == 200 * USDC


async def test_a_device_can_deny_and_freeze_but_never_approve_or_loosen(world):
    owner = world.owner
    first, second = [await world.request(await world.spend(amount)) for amount in ("70", "80")]
    owner.keys.lock()
    assert await refusal(approvals.approve(owner, first)) == "locked"
    assert await refusal(freezing.unfreeze(owner, [world.agent()])) == "locked"
    connection = await owner.links.get(world.agent().id)
    for command in (Unfreeze(), Approve(first.reported.payment, Approval(2**33, 1, "0x00"))):
        with pytest.raises(CorralError) as raised:
            await connection.call(command)
        assert "not_owner" in raised.value.detail
    assert (await approvals.deny(owner, second)).state is State.DENIED

    world.kill()
    (result,) = await freezing.freeze(owner, [world.agent()])
    assert (result.ledger, result.daemon) == (True, False)
    await world.restart()
    assert (await world.spend("1"))["problem"]["code"] == "frozen"


async def test_limits_withdrawal_and_unfreezing_need_no_daemon(world):
    owner, agent = world.owner, world.agent()
    await world.spend("50")
    world.kill()
    await freezing.freeze(owner, [agent])
    plan = await wallets.plan_withdrawal(owner, agent.id, None, "1.000,50", " usdc ", PAYEE)
    await wallets.withdraw(owner, plan)
    assert world.balance() == 1050_500_000
    await freezing.unfreeze(owner, [agent])
    await wallets.set_limits(owner, agent.id, None, {world.usdc.id: Limit(60 * USDC, 100 * USDC)})

    await world.restart()
    assert (await world.spend("60"))["cause"] == "per_period"  # the edit refilled nothing
    assert (await world.spend("50"))["state"] == "settled"
    await wallets.withdraw(
        owner, await wallets.plan_withdrawal(owner, agent.id, None, "ALL", "USDC")
    )
    assert world.balance(world.wallet()) == 0
    assert (await world.spend("0.01", "ETH"))["state"] == "settled"
    await wallets.fund(owner, agent.id, None, "12", "usdc")
    assert world.balance(world.wallet()) == 12 * USDC
    assert (
        await refusal(wallets.fund(owner, agent.id, None, "99999", "USDC")) == "insufficient_funds"
    )


@pytest.fixture
async def stalled(tmp_path, anvil):
    """A world whose daemon cannot get a transaction out, so that approvals stay live."""
    async with flaky_node(anvil.url) as node, playground(tmp_path, anvil, rpc=node.url) as world:
        signer = world.agent().info.signer

        def refuse(call):
            if call["method"] == "eth_estimateGas" and call["params"][0]["from"] == signer:
                raise Drop

        node.before, world.node = refuse, node
        yield world


async def test_a_signed_approval_is_live_until_the_ledger_ends_it(stalled):
    world, owner = stalled, stalled.owner
    live = {}
    for key, amount in [("cancelled", "100"), ("expired", "200")]:
        live[key] = await approvals.approve(
            owner, await world.request(await world.spend(amount, key=key))
        )
    assert [request.state for request in owner.store.inbox()] == [State.APPROVED] * 2
    assert await refusal(approvals.deny(owner, live["cancelled"])) == "already_decided"

    twin = await world.request(await world.spend("200", key="twin"))
    assert [alert.code for alert in cards.card(owner, twin).severe] == ["like_live"]
    assert await refusal(approvals.approve(owner, twin)) == "needs_acknowledgement"

    assert (await approvals.cancel(owner, live["cancelled"])).state is State.CANCELLED
    world.anvil.call("evm_increaseTime", cards.APPROVAL_LIFETIME + 60)
    world.anvil.call("evm_mine")
    await checking.confirm(owner, world.agent())
    assert [request.id for request in owner.store.inbox()] == [twin.id]

    await approvals.approve(owner, twin)
    await freezing.freeze(owner, [world.agent()])
    await freezing.unfreeze(owner, [world.agent()])
    await checking.confirm(owner, world.agent())
    assert owner.store.request(twin.agent_id, twin.id).state is State.CANCELLED

    world.node.mend()
    for key in ("cancelled", "expired", "twin"):
        ended = await world.sdk("request", key, wait=30)
        assert ended["state"] in ("cancelled", "expired", "failed")
    assert world.balance() == 0


async def test_a_freeze_is_queued_while_nothing_answers(stalled):
    world, owner = stalled, stalled.owner
    world.kill()
    world.node.down()
    (result,) = await freezing.freeze(owner, [world.agent()])
    assert (result.ledger, result.daemon, result.agent.freeze_queued) == (False, False, True)
    assert "Not frozen yet" in result.summary
    world.node.mend()
    await owner.start()
    await until(lambda: world.agent().frozen and not world.agent().freeze_queued)


async def test_a_daemons_word_changes_no_terms_and_settles_nothing(world):
    owner, agent = world.owner, world.agent()
    request = await world.request(await world.spend("500"))
    spend = request.reported

    def claim(**fields):
        event = Event(Cursor(), SpendChanged(replace(spend, **fields)))
        intake.take_events(owner.store, agent, [event])
        return owner.store.request(agent.id, event.body.spend.payment.id)

    assert claim(payment=replace(spend.payment, amount=5000 * USDC)) == request
    claim(state=State.SETTLED)
    await checking.confirm(owner, agent)
    assert owner.store.request(agent.id, request.id).state is State.SENT

    foreign = claim(payment=replace(spend.payment, id="ab" * 32, asset="0x" + "55" * 20))
    assert "unknown token" in cards.card(owner, foreign).amount
    assert await refusal(approvals.approve(owner, foreign)) == "unknown_asset"
    burn = claim(payment=replace(spend.payment, id="cd" * 32, to=world.usdc.id))
    assert await refusal(approvals.approve(owner, burn)) == "bad_payee"

    terms = (replace(spend.payment, id=f"{number:064x}") for number in range(1000))
    flood = [Event(Cursor(), SpendChanged(replace(spend, payment=each))) for each in terms]
    with pytest.raises(CorralError, match="taken over"):
        intake.take_events(owner.store, agent, flood)
    assert len(owner.store.inbox()) == 2


async def test_look_alikes_are_severe_even_after_dust(world):
    twin = PAYEE[:10] + "9" * 8 + PAYEE[18:]
    assert (await approved(world, await world.spend("60"))).state is State.SETTLED
    await world.spend("0.01", to=twin)
    asked = await world.spend("70", to=twin)
    request = await world.request(asked)
    await checking.confirm(world.owner, world.agent())
    (alert,) = cards.card(world.owner, request).severe
    assert (alert.code, alert.compare) == ("look_alike", PAYEE)
    assert not cards.card(world.owner, await world.request(await world.spend("70"))).severe
    assert (await approved(world, asked, acknowledged=True)).state is State.SETTLED


async def test_nodes_must_agree_before_a_like_payment_is_approved_again(world):
    owner = world.owner
    await approved(world, await world.spend("90"))
    async with flaky_node(world.anvil.url) as liar:

        def forget(call, answer):
            selector = "0x" + WALLET.outcomes(world.wallet(), []).data[:4].hex()
            if call["method"] == "eth_call" and selector in json.dumps(call):
                answer["result"] = answer["result"][:-64] + "0" * 64

        liar.after = forget
        network = replace(world.sandbox.network, nodes=(world.anvil.url, liar.url))
        owner.store.save_network(network.name, network)
        again = await world.spend("90")
        assert await refusal(approved(world, again)) == "nodes_disagree"
        liar.mend()
        assert (await approved(world, again)).state is State.SETTLED
    assert world.balance() == 180 * USDC
