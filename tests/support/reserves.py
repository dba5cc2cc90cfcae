from corral.sandbox.xahau.view import BASE_RESERVE, OWNER_RESERVE
from support.xahau import payment


async def impoverish(xahau, key):
    """Leaves the account enough for fees, and too little to own one more thing."""
    account = await xahau.client.account(key.address)
    kept = BASE_RESERVE + OWNER_RESERVE * (account.owner_count + 1) - 1
    await xahau.must(key, payment(xahau.genesis.address, account.balance - kept))
