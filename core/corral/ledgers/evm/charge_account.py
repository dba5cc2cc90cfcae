"""An account that pays one charge by signature (EIP-3009), and so never needs coin for fees."""

from eth_utils.crypto import keccak
from msgspec import Struct

from corral.keys.evm import EvmKey
from corral.ledgers.evm import abi
from corral.ledgers.evm.contracts import Transaction
from corral.ledgers.evm.queries import ERC20
from corral.ledgers.evm.rpc import Fault, Quantity, Rpc, read
from corral.model.errors import CorralError

_TRANSFER = abi.parse_signature(
    "transferWithAuthorization(address from, address to, uint256 value, uint256 validAfter, "
    "uint256 validBefore, bytes32 nonce, uint8 v, bytes32 r, bytes32 s)"
)
_SIGNED = _TRANSFER.inputs[:6]
_STATE = abi.parse_signature("authorizationState(address, bytes32)")
_DOMAIN = {"name": "string", "version": "string", "chainId": "uint256"}
_FOREVER = 2**256 - 1


class Token(Struct, frozen=True):
    """A token with its EIP-712 domain."""

    chain_id: int
    address: str
    name: str
    version: str


class Standing(Struct, frozen=True):
    paid: bool
    refunded: bool
    balance: int


class ChargeAccount:
    """Its payment has one nonce and its refund another, and it holds enough for only one."""

    def __init__(self, secret: bytes, token: Token, spend_id: str) -> None:
        self._key = EvmKey(secret)
        self._token = token
        self._nonce = bytes.fromhex(spend_id)
        self._refund_nonce = keccak(self._nonce)
        self.address = self._key.address

    def authorize(self, payee: str, amount: int, before: int) -> tuple[dict[str, str], str]:
        """The authorization as x402 writes it, and its signature. The same terms sign the same."""
        terms = self.address, payee, amount, 0, before, self._nonce
        written = {
            field.name: str(abi.plain(field, value))
            for field, value in zip(_SIGNED, terms, strict=True)
        }
        return written, "0x" + self._sign(terms).hex()

    def refund(self, wallet: str, amount: int) -> Transaction:
        terms = self.address, wallet, amount, 0, _FOREVER, self._refund_nonce
        signature = self._sign(terms)
        data = abi.pack(_TRANSFER.inputs, (*terms, signature[64], signature[:32], signature[32:64]))
        return Transaction(self._token.address, _TRANSFER.selector + data)

    def _sign(self, terms: tuple[object, ...]) -> bytes:
        token, fields = self._token, _DOMAIN | {"verifyingContract": "address"}
        domain = token.name, token.version, token.chain_id, token.address
        return self._key.sign_typed(
            {
                "types": {
                    "EIP712Domain": [{"name": name, "type": kind} for name, kind in fields.items()],
                    "TransferWithAuthorization": [
                        {"name": field.name, "type": field.base} for field in _SIGNED
                    ],
                },
                "primaryType": "TransferWithAuthorization",
                "domain": dict(zip(fields, domain, strict=True)),
                "message": {each.name: term for each, term in zip(_SIGNED, terms, strict=True)},
            }
        )

    def _used(self, nonce: bytes) -> Transaction:
        data = _STATE.selector + abi.pack(_STATE.inputs, (self.address, nonce))
        return Transaction(self._token.address, data)

    async def rehearse(self, rpc: Rpc, wallet: str) -> None:
        """Money sent here would be stuck if the token took no refund under this domain."""
        answers = await rpc.batch([self.refund(wallet, 0).call(), self._used(self._nonce).call()])
        if any(isinstance(each, Fault) and each.reverted for each in answers) or (
            [read(each, str) for each in answers][1] != "0x" + "0" * 64
        ):
            raise CorralError(
                "cannot_pay",
                "The token does not take signed transfers (EIP-3009) as the site describes them. "
                "Nothing was paid; tell the site's operator.",
            )

    async def standing(self, rpc: Rpc, *, confirmed: bool = False) -> Standing:
        block = "latest"
        if confirmed:
            head = read(await rpc.one(("eth_blockNumber", [])), Quantity)
            block = hex(head + 1 - rpc.network.confirmations)
        held = ERC20.balanceOf(self._token.address, self.address)
        calls = self._used(self._nonce), self._used(self._refund_nonce), held
        answers = await rpc.batch([each.call(block) for each in calls])
        paid, refunded, balance = (int(read(each, Quantity)) for each in answers)
        return Standing(bool(paid), bool(refunded), balance)
