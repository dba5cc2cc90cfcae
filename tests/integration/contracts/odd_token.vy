# pragma version 0.4.3
"""
@notice A token that departs from ERC-20 in one chosen way.
"""

SILENT: constant(uint256) = 1  # returns no boolean
DECLINING: constant(uint256) = 2  # returns false, and moves nothing
BLIND: constant(uint256) = 3  # burns all the gas of whoever asks for a balance

quirk: uint256
balances: HashMap[address, uint256]
allowance: public(HashMap[address, HashMap[address, uint256]])


@external
def set_quirk(quirk: uint256):
    self.quirk = quirk


@external
def mint(receiver: address, amount: uint256):
    self.balances[receiver] += amount


@external
@view
def balanceOf(holder: address) -> uint256:
    assert self.quirk != BLIND, UNREACHABLE
    return self.balances[holder]


@external
@raw_return
def approve(spender: address, amount: uint256) -> Bytes[32]:
    self.allowance[msg.sender][spender] = amount
    return self._answer()


@external
@raw_return
def transfer(receiver: address, amount: uint256) -> Bytes[32]:
    return self._move(msg.sender, receiver, amount)


@external
@raw_return
def transferFrom(sender: address, receiver: address, amount: uint256) -> Bytes[32]:
    self.allowance[sender][msg.sender] -= amount
    return self._move(sender, receiver, amount)


@internal
def _move(sender: address, receiver: address, amount: uint256) -> Bytes[32]:
    if self.quirk != DECLINING:
        self.balances[sender] -= amount
        self.balances[receiver] += amount
    return self._answer()


@internal
@view
def _answer() -> Bytes[32]:
    if self.quirk == SILENT:
        return b""
    return abi_encode(self.quirk != DECLINING)
