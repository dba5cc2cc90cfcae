"""From what a person types to a store's description, and from that to the store."""

import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from corral.model.errors import CorralError
from corral.model.stores import Credentials, StoreSpec
from corral.stores.interface import Store

_MAX_TYPED = 1024
_BUCKET = re.compile(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]")
_PREFIX = re.compile(r"(/[\w-][\w.-]*)*", re.ASCII)
_MULTIADDR = re.compile(r"/(ip4|ip6|dns[46]?)/([^/]+)/tcp/(\d+)(?:/(https?))?/?")
_CODEX_API = re.compile(r"/api/(storage|codex)/v1$", re.IGNORECASE)
_ARWEAVE = re.compile(r"(?:arweave(?::/*)?|ar://)(?:\?(.*))?", re.IGNORECASE)
_MAIN_ARWEAVE = StoreSpec(
    "arweave",
    "https://upload.ardrive.io",
    "https://payment.ardrive.io",
    gateways=("https://turbo-gateway.com", "https://arweave.net"),
)


def parse_store(text: str, *, endpoint: str = "", region: str = "") -> StoreSpec:
    """From a path, `s3://bucket/prefix[?endpoint=URL&region=R]`, a node's API, or `arweave`."""
    text = text.strip().strip("\"'")
    if not text or len(text) > _MAX_TYPED or not text.isprintable():
        raise _refusal("It is empty, too long or holds control characters.")
    if found := _MULTIADDR.fullmatch(text):
        host = f"[{found[2]}]" if found[1] == "ip6" else found[2]
        text = f"{found[4] or 'http'}://{host}:{found[3]}"
    scheme, is_url, rest = text.partition("://")
    if is_url and scheme.lower() == "s3":
        return _s3(rest, endpoint.strip(), region.strip())
    if endpoint or region:
        raise _refusal("Only an s3:// store takes an endpoint or a region.")
    if found := _ARWEAVE.fullmatch(text):
        return _arweave(found[1] or "")
    if is_url and _CODEX_API.search(_url(text)):
        return codex_store(text)
    if is_url:
        return StoreSpec("ipfs", _url(text).removesuffix("/api/v0"))
    if re.fullmatch(r"[\w.-]+:\d+/?", text):
        raise _refusal("It could be a folder or a node. Put ./ or http:// in front of it.")
    try:
        return StoreSpec("folder", str(Path(text).expanduser().absolute()))
    except RuntimeError:
        raise _refusal("No such user has a home folder.") from None


def codex_store(text: str) -> StoreSpec:
    """From the address of a Logos Storage node, with or without the path of its API."""
    url = _url(text.strip().strip("\"'"))
    path = found[0].lower() if (found := _CODEX_API.search(url)) else "/api/storage/v1"
    return StoreSpec("codex", _CODEX_API.sub("", url) + path)


def arweave_store(upload: str = "", payment: str = "", gateways: str = "") -> StoreSpec:
    """The main network, or other services. They are never mixed, so a test pays nothing real."""
    upload, payment, urls = upload.strip(), payment.strip(), gateways.replace(",", " ").split()
    if not (upload or payment or urls):
        return _MAIN_ARWEAVE
    if not (upload and payment and 0 < len(urls) <= 5):
        raise _refusal("Name Turbo's upload and payment services and 1 to 5 gateways, or none.")
    return StoreSpec(
        "arweave", _url(upload), _url(payment), gateways=tuple(dict.fromkeys(map(_url, urls)))
    )


def open_store(spec: StoreSpec, credentials: Credentials | None = None) -> Store:
    """Makes no connection yet. The first of a kind imports its library."""
    if spec.kind == "arweave":  # it needs the owner's words and a budget
        raise CorralError("bad_store", "Arweave holds only checkpoints. Choose another store.")
    if spec.kind == "codex":
        from corral.stores.codex import CodexStore

        return CodexStore(spec.location, credentials)
    if spec.kind == "s3":
        from corral.stores.s3 import S3Store

        return S3Store(spec, credentials)
    if spec.kind == "ipfs":
        from corral.stores.ipfs import IpfsStore

        return IpfsStore(spec.location, credentials)
    from corral.stores.folder import FolderStore

    return FolderStore(Path(spec.location))


def _arweave(query: str) -> StoreSpec:
    pairs = parse_qsl(query, keep_blank_values=True)
    names = "upload", "payment", "gateway"
    if not all(name in names and value for name, value in pairs):
        raise _refusal("Arweave takes upload=URL, payment=URL and gateway=URL, and nothing else.")
    return arweave_store(*(" ".join(v for n, v in pairs if n == name) for name in names))


def _s3(text: str, endpoint: str, region: str) -> StoreSpec:
    place, _, query = text.partition("?")
    options = dict(parse_qsl(query))
    endpoint = endpoint or options.get("endpoint", "")
    region = (region or options.get("region", "")).lower()
    bucket, *folders = place.lower().split("/")[:1] + place.split("/")[1:]
    prefix = "".join(f"/{folder}" for folder in folders if folder)
    if not _BUCKET.fullmatch(bucket) or not _PREFIX.fullmatch(prefix):
        raise _refusal("Its bucket or prefix is not a valid name. Give credentials separately.")
    if options.keys() - {"endpoint", "region"} or not re.fullmatch(r"[a-z0-9-]*", region):
        raise _refusal("It may have an endpoint and a region such as eu-west-1, and nothing else.")
    if endpoint:
        endpoint = _url(endpoint if "://" in endpoint else f"https://{endpoint}")
    return StoreSpec("s3", bucket + prefix, endpoint, region)


def _url(text: str) -> str:
    try:
        url = urlsplit(text)
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid or not re.fullmatch(r"[\w.:/\[\]~@?=&#%-]+", text, re.ASCII):
        raise _refusal("Its address is not an http:// or https:// URL.")
    if "@" in url.netloc or url.query or url.fragment:
        raise _refusal("Its URL may hold a secret. Give credentials separately.")
    return f"{url.scheme}://{url.netloc.lower()}{url.path.rstrip('/')}"


def _refusal(reason: str) -> CorralError:
    # What was typed is not repeated: people paste secrets into URLs.
    return CorralError(
        "bad_store",
        f"That is not a store. {reason} A store is a folder, s3://bucket/prefix, an IPFS "
        "node's API such as http://127.0.0.1:5001, a Logos Storage node's such as "
        "https://node.example/api/storage/v1, or arweave.",
    )
