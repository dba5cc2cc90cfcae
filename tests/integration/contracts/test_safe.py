import pytest

from integration.contracts.rig import (
    CHAIN_ID,
    COIN,
    EVERYTHING,
    FUNDS,
    NEVER,
    OWNER_KEY,
    PAYEE,
    STRANGER,
    ZERO,
    Contract,
    act,
    ident,
    key,
    refused,
    sign,
    typed,
)
from support.safe import artifact

MEMBERS = sorted((key(f"member {n}") for n in range(3)), key=lambda each: each.address.lower())


def deploy(chain, path):
    compiled = artifact(path)
    receipt = chain.send(STRANGER, None, bytes.fromhex(compiled["bytecode"][2:]))
    return Contract(chain, compiled["abi"], receipt["contractAddress"])


def execute(safe, to, data):
    fields = to, 0, data, 0, 0, 0, 0, ZERO, ZERO
    digest = safe.getTransactionHash(*fields, safe.nonce())
    signatures = b"".join(each.unsafe_sign_hash(digest).signature for each in MEMBERS[:2])
    safe.execTransaction(*fields, signatures)


def agree(safe, members, data):
    """Members sign our digest wrapped in a message of their Safe's."""
    digest = bytes(OWNER_KEY.sign_typed_data(*data).message_hash)
    domain = {"chainId": CHAIN_ID, "verifyingContract": safe.at}
    wrapped = domain, {"SafeMessage": [{"name": "message", "type": "bytes"}]}, {"message": digest}
    return b"".join(sign(each, wrapped) for each in members)


@pytest.fixture
def safe(chain, wallet):
    """Two of three, and the wallet's owner."""
    singleton = deploy(chain, "Safe")
    proxies = deploy(chain, "proxies/SafeProxyFactory")
    handler = deploy(chain, "handler/CompatibilityFallbackHandler")
    members = [each.address for each in MEMBERS]
    setup = singleton.data("setup", members, 2, ZERO, b"", handler.at, ZERO, 0, ZERO)
    receipt = proxies.createProxyWithNonce(singleton.at, setup, 0)
    safe = Contract(chain, singleton.abi, receipt["logs"][0]["address"])
    wallet.do(act("propose_owner", account=safe.at))
    execute(safe, wallet.at, wallet.data("manage", [act("accept_owner")], NEVER, b""))
    return safe


def test_two_of_three_approve_and_one_does_not(chain, wallet, safe, token):
    terms = ident(1), token, 500, PAYEE, NEVER
    data = typed(wallet.at, "Approval", *terms, wallet.era())
    for too_few in [MEMBERS[:1], MEMBERS[:1] * 2, [MEMBERS[0], OWNER_KEY], []]:
        with refused("signature"):
            wallet.pay_approved(*terms, agree(safe, too_few, data))
    with refused("signature"):
        wallet.pay_approved(*terms, sign(MEMBERS[0], data))
    wallet.pay_approved(*terms, agree(safe, MEMBERS[1:], data))
    assert chain.balance(token, PAYEE) == 500


def test_a_safe_has_its_batches_relayed(chain, wallet, safe):
    actions = [act("withdraw", account=safe.at, amount=EVERYTHING)]
    data = typed(wallet.at, "Batch", actions, wallet.nonce(), NEVER, wallet.era())
    wallet.manage(actions, NEVER, agree(safe, MEMBERS[:2], data))
    assert chain.balance(COIN, safe.at) == FUNDS


def test_a_safe_creates_a_wallet_by_signature(factory, wallet, safe):
    terms = safe.at, ident(1), [act("freeze")], NEVER
    factory.create_wallet(*terms, agree(safe, MEMBERS[:2], typed(factory.at, "Create", *terms)))
    assert factory.wallets(safe.at, 0) == (wallet.at, factory.created(safe.at, ident(1)))
