"""What someone who signs a request from a file is told of it."""

import pytest

from corral.keys.typed import Action, Typed
from corral.ledgers.evm.wallet_codec import DEVICE, FEES, LARGEST, SET_SIGNER, WITHDRAW
from corral.model.addresses import ZERO_ADDRESS as COIN
from corral.owner.context import Owner
from corral.owner.signers import reading

WALLET, STRANGER = "0x" + "11" * 20, "0x" + "22" * 20
LIMIT = Action(1, COIN, COIN, 1, 2, 86400)
TAKING = Action(WITHDRAW, COIN, STRANGER, LARGEST, 0, 0)
TOP_UP = Action(DEVICE, COIN, STRANGER, 10**14, 1, 0)


@pytest.mark.parametrize(
    ("actions", "headline", "severe"),
    [
        ([LIMIT, LIMIT._replace(asset=FEES), TOP_UP], "Change a wallet", []),
        ([TAKING, TOP_UP], "Withdraw from a wallet", []),
        ([*[LIMIT] * 20, TAKING, *[LIMIT] * 11], "Withdraw from a wallet", ["mixed"]),
        ([Action(DEVICE, COIN, STRANGER, 10**18, 0, 0)], "Change a wallet", ["large_float"]),
        ([Action(SET_SIGNER, COIN, STRANGER, 10**18, 0, 0)], "Change a wallet", ["large_float"]),
        ([TOP_UP] * 32, "Change a wallet", ["large_float"]),
        ([TAKING._replace(asset=FEES)], "Withdraw from a wallet", ["unknown_asset"]),
    ],
)
async def test_money_leaves_under_no_other_name(tmp_path, actions, headline, severe):
    owner = Owner(tmp_path)
    read = reading.read(owner, Typed.of("Batch", 84532, WALLET, actions, 0, 1, 0))
    await owner.close()
    assert (read.headline, [alert.code for alert in read.severe]) == (headline, severe)
