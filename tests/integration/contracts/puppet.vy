# pragma version 0.4.3
"""
@notice A contract that plays signer, owner, payee or shop, and can call back when it is paid.
"""

target: address
data: Bytes[1024]
refusing: bool
# What the call back returned.
answer: public(Bytes[128])


@external
@payable
def __default__():
    assert not self.refusing, "used"
    target: address = self.target
    if target != empty(address):
        self.target = empty(address)
        succeeded: bool = False
        succeeded, self.answer = raw_call(target, self.data, max_outsize=128, revert_on_failure=False)


@external
def when_paid(target: address, data: Bytes[1024]):
    self.target = target
    self.data = data


@external
def refuse():
    self.refusing = True


@external
def take(token: address, amount: uint256):
    raw_call(token, abi_encode(msg.sender, self, amount, method_id=method_id("transferFrom(address,address,uint256)")))


@external
@payable
def give_change(amount: uint256):
    send(msg.sender, amount)
