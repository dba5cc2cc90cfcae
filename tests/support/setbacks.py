"""What can go against a Hook through no fault of its caller."""

from contextlib import contextmanager

import pytest

from corral.sandbox.xahau import engine
from corral.sandbox.xahau.view import BASE_RESERVE, OWNER_RESERVE, need
from support.xahau import payment

PRICE, EMIT, APPLY = (engine, "fee_of"), (engine, "_check"), (engine.Run, "_admit")


async def impoverish(xahau, key):
    """Leaves the account enough for fees, and too little to own one more thing."""
    account = await xahau.client.account(key.address)
    kept = BASE_RESERVE + OWNER_RESERVE * (account.owner_count + 1) - 1
    await xahau.must(key, payment(xahau.genesis.address, account.balance - kept))


@contextmanager
def failing(xahau, step, kind="Payment"):
    """Meanwhile, the node will not take that step with an emitted transaction of this kind."""
    if not xahau.stand_in:
        pytest.skip("a real node cannot be made to fail")
    usual = getattr(*step)

    def instead(*arguments):
        tx = arguments[-1].tx
        need("EmitDetails" not in tx or tx["TransactionType"] != kind, "telFAILED")
        return usual(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(*step, instead)
        yield
