"""From no lease to a running daemon. Each step can be repeated, and pays at most once."""

import secrets
from contextlib import suppress
from decimal import Decimal
from urllib.parse import urlsplit

from nacl.signing import SigningKey

from corral.hosts.evernode import messages
from corral.hosts.evernode.governor import Governor, HostRecord
from corral.hosts.evernode.journal import Attempt, recall
from corral.hosts.evernode.market import EvernodeMarket, address_of, first_extension, upfront
from corral.hosts.evernode.purse import Purse, attempted
from corral.hosts.evernode.standing import expiry, refunded, reply_to, standing
from corral.hosts.evernode.tokens import whole
from corral.hosts.interface import Needs, Progress
from corral.hosts.leasing import Tenant
from corral.hotpocket import bundle, instance
from corral.hotpocket.health import dialable
from corral.ledgers.xahau import ids
from corral.model.errors import CorralError

BUYING, WAITING, PREPAYING = "Buying a lease", "Waiting for the host", "Paying for the first week"
STEPS = (BUYING, WAITING, *instance.STEPS, PREPAYING)
_MAX_DECLINED = 5
_MAX_LOOKED_AT = 50
_HOST_FAULTS = (
    *("node_unreachable", "node_private", "node_silent", "wrong_node"),
    *("upload_refused", "install_failed", "daemon_silent", "host_disk_full", "host_failed"),
)


class _LetDown(Exception):
    """The host's fault, in words that follow its address."""


class Renting:
    def __init__(
        self, tenant: Tenant, market: EvernodeMarket, governor: Governor, purse: Purse, slot: str
    ) -> None:
        self._tenant, self._market, self._governor, self._purse = tenant, market, governor, purse
        self._slot = slot
        self._journal = recall(tenant, slot)

    def _save(self) -> None:
        self._tenant.note(self._slot, self._journal)

    def _pledge(self, attempt: Attempt, amount: Decimal) -> None:
        key = f"evernode/{self._journal.attempts}"
        self._tenant.pledge(self._slot, key, address_of(attempt.host), amount)

    def _key(self, purpose: str, lease: str) -> SigningKey:
        return SigningKey(self._tenant.keys.derive("evernode", purpose, lease))

    async def provide(self, named: str, needs: Needs, progress: Progress) -> None:
        await self._purse.trust()
        for _ in range(_MAX_DECLINED):
            attempt = self._journal.attempt or await self._begin(named)
            if not attempt.failure:
                try:
                    return await self._carry_on(attempt, needs, progress)
                except _LetDown as fault:
                    attempt.failure = str(fault)
                    self._save()
            if lost := await self.abandon():
                raise CorralError(
                    "host_silent",
                    f"The host {attempt.host} {attempt.failure}. It keeps "
                    f"{lost.normalize():f} EVR, and that lease has been ended.",
                    address_of(attempt.host),
                )
        raise CorralError(
            "no_offers",
            f"{_MAX_DECLINED} hosts in a row gave no lease, and kept none of your EVR. Check the "
            "image, or try again later.",
        )

    async def _begin(self, named: str) -> Attempt:
        passed_over = self._tenant.avoided(self._slot) | set(self._journal.declined)
        hosts = await self._market.choices(named, passed_over)
        for host in hosts[:_MAX_LOOKED_AT]:
            if attempt := await self._plan(host):
                await self._purse.require(total := upfront(self._governor, attempt.price))
                self._pledge(attempt, total)
                self._journal.attempt = attempt
                self._save()
                return attempt
        raise self._market.no_offers()

    async def _plan(self, host: HostRecord) -> Attempt | None:
        token = await self._market.for_sale(host)
        root = await self._governor.client.entry(ids.account_root_id(host.address))
        if token and root and await self._market.affordable(token.price):
            wanted = messages.requirements(
                *(self._key("owner", token.id), self._key("reply", token.id)),
                *(bundle.CONTRACT_ID, self._tenant.account.image or bundle.IMAGE),
                bundle.LEASE_CONFIG,
            )
            with suppress(ValueError):
                purchase = messages.acquiring(token, str(root.get("MessageKey", "")), wanted)
                label = f"evernode/{secrets.token_hex(8)}"
                return Attempt(token.id, host.address, token.price, purchase, label)
        return None

    async def _carry_on(self, attempt: Attempt, needs: Needs, progress: Progress) -> None:
        if not attempt.instance:
            await self._acquire(attempt, progress)
        if not await standing(self._governor, attempt.lease):
            raise _LetDown("no longer has the instance")
        if attempt.ready:
            return
        try:
            await (await self.instance()).provide(needs, progress)
        except CorralError as error:
            if error.code not in _HOST_FAULTS:
                raise
            raise _LetDown(f"gave an instance that did not start ({error.code})") from None
        progress(PREPAYING)
        await self._prepay(attempt)
        attempt.ready = True
        self._save()

    async def _acquire(self, attempt: Attempt, progress: Progress) -> None:
        progress(BUYING)
        if not (bought := await attempted(self._purse.main, attempt.label, attempt.purchase)):
            raise _LetDown("did not sell the lease")
        progress(WAITING)
        reply = await reply_to(self._governor, bought, attempt.host)
        if refunded(self._governor, reply, attempt.price):
            attempt.returned = attempt.price
        if not reply or not reply.agrees:
            raise _LetDown("turned the lease down" if reply else "took the money and never replied")
        try:
            created = reply.created(self._key("reply", attempt.lease))
            if (created.name, created.contract_id) != (attempt.lease, bundle.CONTRACT_ID):
                raise ValueError
        except ValueError:
            raise _LetDown("sent a reply that does not describe this instance") from None
        attempt.instance = created
        self._save()

    async def _prepay(self, attempt: Attempt) -> None:
        purse, units = self._purse, first_extension(self._governor, attempt.price)
        terms = attempt.lease, attempt.host, purse.main.address, units
        if not (paid := await purse.extend(attempt.term_label, *terms)):
            raise _LetDown("did not take the rent")
        reply = await reply_to(self._governor, paid, attempt.host)
        if refunded(self._governor, reply, whole(units)):
            attempt.returned = whole(units)
        if not expiry(self._governor, reply):
            raise _LetDown("did not extend the lease")

    async def instance(self) -> instance.Instance:
        """The node's key is pinned, and its name is dialled only where it leads to the public."""
        if not (attempt := self._journal.attempt) or not (made := attempt.instance):
            raise CorralError(
                "no_lease", "This computer does not know where that lease's instance is."
            )
        nodes = self._governor.client.network.nodes
        local = all(urlsplit(node).hostname in ("127.0.0.1", "localhost", "::1") for node in nodes)
        address = await dialable(made.domain, made.user_port, local=local)
        ports = made.user_port, made.peer_port, made.gp_tcp_port
        place = instance.Place(address, made.pubkey, *ports)
        return instance.Instance(place, self._key("owner", attempt.lease))

    async def abandon(self) -> Decimal:
        """End what the attempt has bought, once none of it is on its way. Gives what it cost."""
        if not (attempt := self._journal.attempt):
            return Decimal(0)
        extended = await self._purse.went_through(attempt.term_label)
        if bought := await self._purse.went_through(attempt.label):
            await self._purse.end(attempt.lease)
        sent = upfront(self._governor, attempt.price) if extended else attempt.price * bought
        cost = sent - attempt.returned
        if attempt.failure and not cost:
            self._journal.declined.append(address_of(attempt.host))
        self._pledge(attempt, cost)
        self._journal.attempt, self._journal.ended = None, attempt.lease if bought else ""
        self._journal.attempts += 1
        self._save()
        return cost
