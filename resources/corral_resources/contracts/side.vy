# pragma version 0.4.3
"""
@title Corral side account
@notice Makes a wallet's approved calls, so that no call can leave an allowance on the wallet.
"""

import assets

MAX_CALL: constant(uint256) = 24576

event Deployed:
    at: address

WALLET: immutable(address)


@deploy
def __init__():
    WALLET = msg.sender


@external
@payable
def __default__():
    assert len(msg.data) == 0


@external
def run(asset: address, amount: uint256, target: address, data: Bytes[MAX_CALL]):
    """
    @notice Offers `amount` to `target`, as value or as an allowance that ends with the call, and
            sends what is left back. Without a target, `data` is deployed.
    """
    assert msg.sender == WALLET, "wallet"
    coin: uint256 = amount if asset == empty(address) else 0
    if target == empty(address):
        log Deployed(at=raw_create(data, value=coin))
    elif coin == amount:
        raw_call(target, data, value=coin)
    else:
        assets.allow(asset, target, amount)
        raw_call(target, data)
        assets.allow(asset, target, 0)
    assets.move(asset, WALLET, assets.held(asset))


@external
def collect(asset: address):
    assert msg.sender == WALLET, "wallet"
    assets.move(asset, WALLET, assets.held(asset))
