# pragma version 0.4.3
"""
@notice The native coin (the zero address) and ERC-20 tokens, behind the same few functions.
"""

UNKNOWN: constant(uint256) = max_value(uint256)


@internal
@view
def held(asset: address, gas_limit: uint256 = max_value(uint256)) -> uint256:
    """
    @return UNKNOWN if the token does not answer, so that one bad token hides no other.
    """
    if asset == empty(address):
        return self.balance
    answered: bool = False
    answer: Bytes[32] = b""
    answered, answer = raw_call(
        asset,
        abi_encode(self, method_id=method_id("balanceOf(address)")),
        max_outsize=32,
        gas=gas_limit,
        is_static_call=True,
        revert_on_failure=False,
    )
    return convert(answer, uint256) if answered and len(answer) == 32 else UNKNOWN


@internal
def tell_token(token: address, data: Bytes[68]):
    answer: Bytes[32] = raw_call(token, data, max_outsize=32)
    # Some tokens return nothing. So does an address without code, which is no token.
    assert token.is_contract if len(answer) == 0 else convert(answer, uint256) == 1, "token"


@internal
def move(asset: address, to: address, amount: uint256):
    if amount == 0:
        return
    if asset == empty(address):
        # The payee's own reason is dropped, or it could pass for one of the wallet's.
        assert raw_call(to, b"", value=amount, revert_on_failure=False), "coin"
    else:
        self.tell_token(asset, abi_encode(to, amount, method_id=method_id("transfer(address,uint256)")))


@internal
def allow(token: address, spender: address, amount: uint256):
    self.tell_token(token, abi_encode(spender, amount, method_id=method_id("approve(address,uint256)")))
