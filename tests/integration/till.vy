# pragma version 0.4.3
"""
@notice Takes a token for a note, and pays its caller a bonus in coin.
"""

from ethereum.ercs import IERC20

token: public(address)
note: public(String[64])
buyer: public(address)


@deploy
@payable
def __init__(token: address):
    self.token = token


@external
def buy(price: uint256, note: String[64]):
    assert price != 0, "free"
    assert extcall IERC20(self.token).transferFrom(msg.sender, self, price)
    self.note = note
    self.buyer = msg.sender
    raw_call(msg.sender, b"", value=self.balance)
