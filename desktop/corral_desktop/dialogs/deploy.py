"""Deploying an agent: say where, what and with how much; read it back; watch it happen."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Slot

from corral.channel.ssh_client import SshTarget
from corral.hosts.interface import Host
from corral.model.errors import CorralError
from corral.model.networks import LEZ
from corral.model.text import parse_name, visible
from corral.owner import computer, relays
from corral.owner.deploy import deploying
from corral.owner.deploy.records import Deployment, Funding, Plan
from corral.owner.leases.records import USUAL, Terms
from corral.owner.memory import stores as memory_stores
from corral.protocol.computer import HarnessSettings, Preset
from corral_desktop import wording
from corral_desktop.dialogs import hosts, leasing, stores
from corral_desktop.dialogs.base import Question
from corral_desktop.dialogs.limits import typed_limit
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.tabs.soul import PRESET_OPTIONS, PRESETS
from corral_desktop.viewmodel import Progress

_WHERE, _PROGRAM, _MONEY, _WORK = range(4)


class Deploy(leasing.Shopping):
    """No host or node is asked anything until the owner has pressed Review."""

    source = "dialogs/DeployDialog.qml"

    def __init__(
        self,
        session: Session,
        *,
        local: bool = False,
        landlord: str = "",
        unfinished: Deployment | None = None,
    ) -> None:
        super().__init__(session)
        self._local, self._unfinished = local, unfinished
        self._page = _WORK if unfinished else _WHERE
        known = (wording.option(each.name, each.name) for each in relays.listed(self.owner))
        offered = {each.name: each for each in session.networks() if each.ledger != LEZ}
        title = tr("Deploy on this computer") if local else tr("Deploy to a server")
        title = tr("Deploy on a leased machine") if landlord else title
        self.show(
            title=tr("Resume {name}", name=visible(unfinished.plan.name)) if unfinished else title,
            local=local,
            landlords=leasing.OPTIONS,
            resuming=bool(unfinished),
            presets=list(PRESET_OPTIONS),
            relays=[
                wording.option("", tr("Directly") if local or landlord else tr("Through SSH")),
                *known,
            ],
            networks=list(wording.networks(offered.values())),
            name="",
            host="",
            needsStore=not (local or memory_stores.has_store_elsewhere(self.owner)),
            steps=[],
            done=0,
        )
        self.shop(landlord)
        usual = self.store.settings.network
        self.choose(usual if usual in offered else next(iter(offered), usual))

    def again(self, landlord: str, name: str, host: str = "") -> Callable[[], None]:
        def back() -> None:
            again = Deploy(session, landlord=landlord)
            again.show(name=name, host=host)
            again.open()

        session = self.session
        return back

    def refresh(self) -> None:
        self.show(page=self._page)

    @Slot(str)
    def choose(self, name: str) -> None:
        network = self._network = self.owner.network(name)
        self.show(
            network=network.name,
            caution="" if network.testnet else wording.REAL_MONEY,
            symbols=[asset.symbol for asset in wording.assets(network)],
        )

    @Slot(str, str)
    def addStore(self, name: str, host: str) -> None:
        stores.AddStore(self.session, self.again(str(self._shown["landlord"]), name, host)).open()

    @Slot()
    def back(self) -> None:
        self._page -= 1
        self.report()
        self.refresh()

    @Slot("QVariantMap")
    def proceed(self, typed: dict[str, Any]) -> None:
        """Each page is checked as it is left, so that a refusal shows beside its cause."""
        if self._unfinished:
            self.resume()
            return
        with self.reporting():
            address, terms = "local" if self._local else typed["host"], Terms()
            if self._shown["landlord"]:
                address, terms = self.lease_chosen(typed["lease"])
            elif not self._local:
                SshTarget.parse(address)
            parse_name(typed["name"])
            if self._shown["needsStore"] and not typed["withoutStore"]:
                raise CorralError(
                    "no_store_elsewhere", tr("Add a store first, or tick that you go without one.")
                )
            if self._page >= _PROGRAM:
                harness = _harness(typed)
            if self._page < _MONEY:
                self._page += 1
            else:
                plan = self._plan(typed)
                self._carry_out(
                    address,
                    typed["python"].strip(),
                    lambda host: deploying.review(self.owner, host, plan, harness),
                    terms,
                )
        self.refresh()

    def resume(self) -> None:
        async def review(host: Host) -> deploying.Review:
            assert earlier
            now = deploying.find(self.owner, earlier.plan.name)
            return await deploying.review_again(self.owner, host, now)

        if earlier := self._unfinished:
            self._carry_out(earlier.host, earlier.python, review)

    def _plan(self, typed: dict[str, Any]) -> Plan:
        rows = list(zip(wording.assets(self._network), typed["money"], strict=True))
        return Plan(
            name=typed["name"],
            network=self._network.name,
            limits={asset.id: typed_limit(asset, *texts[:3]) for asset, texts in rows},
            funding=tuple(Funding(t[3], asset.symbol) for asset, t in rows if t[3].strip()),
            folder=typed["folder"].strip(),
            relay=typed["relay"],
            pixi=typed["pixi"],
            without_store=typed["withoutStore"],
        )

    def _carry_out(
        self,
        address: str,
        python: str,
        review: Callable[[Host], Awaitable[deploying.Review]],
        terms: Terms = USUAL,
    ) -> None:
        async def work(_progress: Progress) -> str | None:
            async with hosts.reach(self, address, python, terms) as host:
                reviewed = await review(host)
                if not await self.confirm(self._summary(reviewed)):
                    return None
                self._page = _WORK
                self.show(page=_WORK)
                done = await hosts.step_through(
                    self, reviewed.steps, partial(deploying.deploy, self.owner, host, reviewed)
                )
            if not done:
                return None
            return wording.lines(
                tr("{name} is deployed on {host}.", name=done.agent.name, host=done.host),
                *done.notes,
            )

        self.run(work, tr("Checking the host and your funds"))

    def _summary(self, review: deploying.Review) -> Question:
        plan, harness = review.deployment.plan, review.harness
        network = self.owner.network(plan.network)
        limits = (
            limit.describe(network.asset(asset))
            for asset, limit in plan.limits.items()
            if limit.per_payment
        )
        facts = {
            tr("Host"): hosts.label(review.deployment.host),
            **leasing.costs(review.quote),
            tr("Harness"): harness.command or PRESETS[harness.preset],
            tr("Secret variables"): ", ".join(harness.environment),
            tr("Folder to copy"): plan.folder,
            tr("Relay"): plan.relay,
            tr("Store elsewhere"): tr("None, on your word") if plan.without_store else "",
            tr("Also installs"): "pixi" if plan.pixi else "",
            tr("Network"): wording.networks([network])[0]["label"],
            tr("Limits"): "\n".join(limits) or tr("None, so every payment asks you"),
            tr("From your address"): ", ".join(f"{f.amount} {f.asset}" for f in plan.funding),
        }
        notes = [
            *review.notes,
            *leasing.notices(review.quote),
            *([] if network.testnet else [wording.REAL_MONEY]),
        ]
        return Question(
            tr("Deploy {name}?", name=visible(plan.name)),
            visible("\n".join([tr("The checks passed."), *notes]), lines=True),
            tr("Deploy"),
            facts=wording.facts(facts),
        )


def _harness(typed: dict[str, Any]) -> HarnessSettings:
    preset = Preset(typed["preset"])
    if preset is Preset.NONE:  # its other fields are hidden
        return HarnessSettings()
    variables = computer.parse_variables(typed["variables"])
    return computer.checked(
        HarnessSettings(preset=preset, command=typed["command"], environment={**variables})
    )
