"""The networks that let machines: setting one up, checking it, and reading its offers."""

from contextlib import aclosing
from urllib.parse import urlsplit

from msgspec.structs import asdict, replace

from corral.hosts import loader
from corral.hosts.leasing import LANDLORDS, Account, Landlord, Offer, landlord_of, provider_of
from corral.model.errors import CorralError
from corral.model.networks import XAHAU
from corral.model.text import quoted, visible
from corral.model.untried import untried
from corral.owner.audit import log
from corral.owner.context import Owner, finishing
from corral.owner.leases import records, sums, tenant
from corral.owner.leases.tenant import OwnerTenant

_MAX_FIELD = 512
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def find(name: str) -> Landlord:
    if landlord := landlord_of(name):
        return landlord
    known = " or ".join(LANDLORDS)
    raise CorralError("unknown_landlord", f"Corral leases on {known}, not on {quoted(name)}.")


def ready(owner: Owner) -> list[Landlord]:
    """Those that are set up."""
    return [each for each in LANDLORDS.values() if each.name in tenant.saved(owner)]


def settings(owner: Owner, landlord: Landlord) -> Account:
    """Without the key."""
    found = tenant.saved(owner).get(landlord.name)
    return found.account if found else Account()


def notices(landlord: Landlord) -> list[str]:
    """What is said wherever it can be chosen."""
    custodial = (
        f"{landlord.label}'s Console is custodial: it holds your credit and your leases. Its key "
        "spends outside Corral's limits, so it stays sealed on this computer."
    )
    treasury = (
        f"To renew by itself, an agent needs a Xahau wallet with {landlord.asset} in it, and a "
        f"limit for {landlord.asset}."
    )
    texts = custodial * landlord.custodial, treasury * landlord.self_renewing
    return [text for text in (*texts, untried(landlord.name)) if text]


def _tidied(owner: Owner, landlord: Landlord, given: Account) -> Account:
    """An empty field keeps what was saved."""
    typed = {name: text.strip().strip("\"'") for name, text in asdict(given).items()}
    for name, text in typed.items():
        if len(text) > _MAX_FIELD or not all("!" <= letter <= "~" for letter in text):
            raise CorralError(
                "bad_account", f"The {name} is too long, or has a space or an odd sign. Check it."
            )
    old = OwnerTenant(owner, landlord).account if landlord in ready(owner) else Account()
    account = replace(old, **{name: text for name, text in typed.items() if text})
    if account.url != old.url:
        _check_url(account.url)
        if old.key and not typed["key"]:
            raise CorralError("bad_account", "The saved key goes to no new address. Give it again.")
    if landlord.custodial:
        if owner.store.settings.demo and not account.url.startswith("http://"):
            message = f"{landlord.label} costs real money, and this is a demo. Use Corral itself."
            raise CorralError("not_play", message)
        if not account.key:
            message = f"Give an API key from the settings of {landlord.label}'s Console."
            raise CorralError("bad_account", message)
        return account
    network = owner.network(account.network) if account.network else None
    if not network or network.ledger != XAHAU:
        message = f"Name the Xahau network that {landlord.label} is on (--network xahau-testnet)."
        raise CorralError("bad_account", message)
    return replace(account, network=network.name)


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        safe = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)
    except ValueError:
        safe = False
    if not safe or "@" in url:
        raise CorralError("bad_account", "Write the address as https://HOST, with no login in it.")


@finishing
async def set_up(owner: Owner, landlord: Landlord, given: Account) -> str:
    """Kept only if it works now. Gives what the check found."""
    owner.keys.need_owner()
    account, old = _tidied(owner, landlord, given), settings(owner, landlord)
    if old.network not in ("", account.network):
        _refuse_stranding(owner, landlord)
    found = await check(owner, landlord, account)
    tenant.save(owner, landlord, account)
    log.record(owner, "lease", f"Set up {landlord.label}")
    return f"{landlord.label} is set up. {found}"


def forget(owner: Owner, landlord: Landlord) -> str:
    _refuse_stranding(owner, landlord)
    tenant.save(owner, landlord, None)
    log.record(owner, "lease", f"Forgot {landlord.label}")
    return f"This computer has forgotten {landlord.label}."


def _refuse_stranding(owner: Owner, landlord: Landlord) -> None:
    for tenancy in records.everything(owner).values():
        if tenancy.landlord == landlord:
            raise CorralError(
                "lease_in_use",
                f"{tenancy.name} has a lease on {landlord.label}, so nothing was changed. Move the "
                "agent, or end the lease, first.",
            )


async def check(owner: Owner, landlord: Landlord, trial: Account | None = None) -> str:
    """A live check that pays nothing."""
    market = await loader.open_market(landlord, OwnerTenant(owner, landlord, trial))
    async with aclosing(market):
        return await market.check()


async def offers(owner: Owner, landlord: Landlord) -> list[Offer]:
    """Best first."""
    async with aclosing(await loader.open_market(landlord, OwnerTenant(owner, landlord))) as market:
        return await market.offers()


def price(landlord: Landlord, offer: Offer) -> str:
    if offer.per_day is None:
        return "price unknown"
    return f"{'about ' * offer.estimated}{sums.about(landlord, offer.per_day)} a day"


def size(offer: Offer) -> str:
    sizes = (offer.memory_mb, "memory"), (offer.disk_mb, "disk")
    parts = [f"{offer.cpus:g} CPU"] if offer.cpus else []
    return ", ".join(parts + [f"{mb / 1024:.3g} GB {what}" for mb, what in sizes if mb])


def describe(landlord: Landlord, offer: Offer) -> str:
    """One line for a list. The provider's own words come last."""
    reputation = "" if offer.reputation is None else f"reputation {offer.reputation:.0%}"
    who = (provider := provider_of(offer.address)) and (offer.name or provider)
    parts = price(landlord, offer), size(offer), reputation, offer.country, who
    return visible(" · ".join(part for part in parts if part))
