"""Who signed a transaction, and whether they may."""

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, utils
from cryptography.hazmat.primitives.hashes import SHA256
from xrpl.core.keypairs import derive_classic_address

from corral.ledgers.xahau import codec, ids
from corral.ledgers.xahau.addresses import account_id
from corral.sandbox.xahau.rule import members
from corral.sandbox.xahau.view import Json, Root, View, need


def verifies(data: bytes, signature: bytes, key: bytes, *, canonical: bool = True) -> bool:
    try:
        if key[:1] == b"\xed":
            ed25519.Ed25519PublicKey.from_public_bytes(key[1:]).verify(signature, data)
            return True
        public = ec.EllipticCurvePublicKey.from_encoded_point(curve := ec.SECP256K1(), key)
        public.verify(signature, ids.sha512_half(data), ec.ECDSA(utils.Prehashed(SHA256())))
    except (InvalidSignature, ValueError):
        return False
    low = utils.decode_dss_signature(signature)[1] <= curve.group_order // 2
    return len(key) == 33 and (low or not canonical)


def _signs(signer: Json, data: bytes) -> bool:
    signature, key = (bytes.fromhex(signer.get(n, "")) for n in ("TxnSignature", "SigningPubKey"))
    return verifies(data, signature, key)


def is_signed(tx: Json) -> bool:
    if tx["SigningPubKey"]:
        return "Signers" not in tx and _signs(tx, codec.signing_data(tx))
    signers = members(tx, "Signers", "Signer")
    accounts = [signer.get("Account", "") for signer in signers]
    return (
        0 < len(signers) <= 32
        and not {"", tx["Account"]} & set(accounts)
        and accounts == sorted(set(accounts), key=account_id)
        and all(_signs(signer, codec.signing_data(tx, signer["Account"])) for signer in signers)
    )


def by_master(tx: Json) -> bool:
    key = tx["SigningPubKey"]
    return len(key) == 66 and derive_classic_address(key) == tx["Account"]


def _speaks_for(view: View, signer: Json, otherwise: str) -> None:
    if by_master(signer):
        need(not view.has(signer["Account"], Root.disableMasterKey), "tefMASTER_DISABLED")
    else:
        regular = view.account(signer["Account"]).get("RegularKey")
        need(derive_classic_address(signer["SigningPubKey"]) == regular, otherwise)


def authorize(view: View, tx: Json) -> None:
    if tx["SigningPubKey"]:
        return _speaks_for(view, tx, "tefBAD_AUTH")
    need(listed := view.get(ids.signer_list_id(tx["Account"])), "tefNOT_MULTI_SIGNING")
    entries = members(listed, "SignerEntries", "SignerEntry")
    weights, total = {entry["Account"]: entry["SignerWeight"] for entry in entries}, 0
    for signer in members(tx, "Signers", "Signer"):
        need(signer["Account"] in weights, "tefBAD_SIGNATURE")
        _speaks_for(view, signer, "tefBAD_SIGNATURE")
        total += weights[signer["Account"]]
    return need(total >= listed["SignerQuorum"], "tefBAD_QUORUM")
