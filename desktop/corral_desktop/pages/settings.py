"""Appearance, security, devices, nudges, networks, stores, relays and ABIs."""

from msgspec.structs import replace
from PySide6.QtCore import Property, QObject, Slot

from corral import __version__
from corral.model.errors import CorralError
from corral.model.networks import PRESETS, XAHAU, Network, node_host
from corral.model.text import visible
from corral.owner import calls, login, relays
from corral.owner.records import Agent
from corral_desktop import wording
from corral_desktop.dialogs import network_forms, nudges, setup_forms, stores
from corral_desktop.dialogs.funding import FundFees
from corral_desktop.dialogs.keys import ChangePassphrase, Reseal
from corral_desktop.language import later, tr, trn
from corral_desktop.pages.policy import FleetPolicy
from corral_desktop.pages.signers import Signers
from corral_desktop.session import Session
from corral_desktop.shell import SETTINGS
from corral_desktop.viewmodel import ViewModel

_THEMES = {"system": tr("Follow the system"), "light": tr("Light"), "dark": tr("Dark")}
_SEALINGS = {  # by whether the keyring seals, and whether this computer has no words
    (True, True): tr("There is none: the system keyring holds the key to this device's keys."),
    (True, False): tr("There is none: the system keyring holds the key to your 24 words."),
    (False, True): tr("It seals this device's keys on this computer."),
    (False, False): tr("It seals your 24 words on this computer."),
}
_DELAYS = {60, 300, 600, 1800, 3600}


class Settings(ViewModel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._policy = FleetPolicy(session, self)
        self._signers = Signers(session, self)
        self.show(
            sections=wording.options(SETTINGS),
            section=SETTINGS[0],
            themes=[wording.option(*theme) for theme in _THEMES.items()],
            about=tr(
                "Corral {version}. Its data is in {home}", version=__version__, home=self.owner.home
            ),
        )
        session.settingsChanged.connect(self.refresh)
        session.keysChanged.connect(self.refresh)
        session.dialogClosed.connect(self.refresh_soon)
        self._nudging = {a.id: (a.info.nudges, a.info.nudge_fault) for a in session.agents.values()}
        session.agentChanged.connect(self._agent_changed)
        self.refresh()

    def _get_policy(self) -> QObject:
        return self._policy

    policy = Property(QObject, _get_policy, constant=True)

    def _get_signers(self) -> QObject:
        return self._signers

    signers = Property(QObject, _get_signers, constant=True)

    def refresh(self) -> None:
        settings = self.store.settings
        delays = sorted(_DELAYS | {settings.auto_lock} - {0})
        self.show(
            theme=settings.theme,
            demo=settings.demo,
            notifications=settings.notifications,
            atLogin=login.starts_at_login(self.owner),
            delays=[
                *(wording.option(str(delay), wording.duration(delay)) for delay in delays),
                wording.option("0", tr("Never")),
            ],
            delay="0" if settings.demo else str(settings.auto_lock),
            sealing=_SEALINGS[self.session.by_keyring, self.session.watcher],
            watcher=self.session.watcher,
            nudges=nudges.entries(self.session),
            address=wording.address(self.session.address),
            networks=[_network(network) for network in self.session.networks()],
            stores=stores.entries(self.session),
            relays=self._relays(),
            abis=[
                wording.entry(
                    abi.name,
                    f"{abi.address}\n{abi.network} · "
                    + trn("{n} function", "{n} functions", len(abi.functions)),
                    key=f"{abi.address} {abi.network}",
                    actions=(later("Remove"),),
                )
                for abi in calls.abis(self.owner)
            ],
        )

    def _relays(self) -> list[dict[str, object]]:
        try:
            known = relays.listed(self.owner) if self.session.has_device else []
        except CorralError as error:
            return [wording.entry(tr("Your relays cannot be read"), wording.message(error))]
        return [
            wording.entry(
                relay.name,
                (
                    f"{', '.join(relay.servers)} · " + tr("login: {login}", login=relay.login)
                    if relay.kind == "nats"
                    else f"Logos Messaging · {relay.servers[0]}"
                )
                + "\n"
                + (
                    tr("Used by {agents}", agents=visible(", ".join(relay.agents)))
                    if relay.agents
                    else tr("Used by no agent")
                ),
                key=relay.name,
                badge=tr("Untried") if relay.untried else "" if relay.tls else tr("No TLS"),
                actions=(later("Move an agent"),) * bool(self.session.agents) + (later("Remove"),),
            )
            for relay in known
        ]

    @Slot(str)
    def showSection(self, section: str) -> None:
        self.report()
        self.show(section=section)

    @Slot()
    def addStore(self) -> None:
        stores.AddStore(self.session).open()

    @Slot(str, str)
    def actOnStore(self, action: str, name: str) -> None:
        if action == "Remove":
            stores.remove(self.session, name)
        else:
            stores.Credit(self.session, name).open()

    @Slot()
    def addRelay(self) -> None:
        setup_forms.add_relay(self.session)

    @Slot()
    def addLogos(self) -> None:
        setup_forms.add_logos(self.session)

    @Slot(str, str)
    def actOnRelay(self, action: str, name: str) -> None:
        if action == "Remove":
            setup_forms.remove_relay(self.session, name)
        elif self.session.agents:
            setup_forms.move(self.session, list(self.session.agents.values()), name)

    @Slot()
    def addAbi(self) -> None:
        setup_forms.add_abi(self.session)

    @Slot(str)
    def removeAbi(self, key: str) -> None:
        address, _, network = key.partition(" ")
        setup_forms.remove_abi(self.session, network, address)

    @Slot()
    def devices(self) -> None:
        from corral_desktop.dialogs.devices import Devices

        Devices(self.session, tr("Devices")).open()

    @Slot()
    def addDevice(self) -> None:
        from corral_desktop.dialogs import devices

        devices.add(self.session)

    @Slot()
    def updateDevices(self) -> None:
        from corral_desktop.dialogs import devices

        devices.update(self.session)

    @Slot()
    def addWords(self) -> None:
        Reseal(self.session).open()

    @Slot()
    def setNudges(self) -> None:
        nudges.set_up(self.session)

    @Slot(str, str)
    def actOnNudges(self, action: str, agent_id: str) -> None:
        nudges.act(self.session, action, agent_id)

    @Slot(object)
    def _agent_changed(self, agent: Agent) -> None:
        nudging = agent.info.nudges, agent.info.nudge_fault
        if self._nudging.get(agent.id) != nudging:
            self._nudging[agent.id] = nudging
            self.refresh_soon()

    @Slot()
    def doctor(self) -> None:
        from corral_desktop.dialogs.listings import Doctor

        Doctor(self.session, tr("Doctor")).open()

    def _save(self, **changes: object) -> None:
        with self.reporting():
            self.store.save_settings(replace(self.store.settings, **changes))

    @Slot(str)
    def setTheme(self, theme: str) -> None:
        self._save(theme=theme)

    @Slot(bool)
    def setNotifications(self, wanted: bool) -> None:
        self._save(notifications=wanted)

    @Slot(bool)
    def setAtLogin(self, wanted: bool) -> None:
        with self.reporting():
            login.start_at_login(self.owner, wanted)
        self.refresh()

    @Slot(str)
    def setAutoLock(self, seconds: str) -> None:
        self._save(auto_lock=int(seconds))

    @Slot()
    def changePassphrase(self) -> None:
        ChangePassphrase(self.session).open()

    @Slot()
    def newWords(self) -> None:
        from corral_desktop.dialogs.rekey import Rekey

        Rekey(self.session).open()

    @Slot()
    def addNetwork(self) -> None:
        network_forms.add(self.session)

    @Slot()
    def discover(self) -> None:
        network_forms.discover(self.session)

    @Slot(str)
    def editNodes(self, name: str) -> None:
        network_forms.nodes(self.session, self.owner.network(name))

    @Slot(str)
    def addToken(self, name: str) -> None:
        network_forms.add_token(self.session, self.owner.network(name))

    @Slot(str)
    def removeNetwork(self, name: str) -> None:
        network_forms.remove(self.session, self.owner.network(name))

    @Slot(str)
    def fundFees(self, name: str) -> None:
        FundFees(self.session, self.owner.network(name)).open()


def _network(network: Network) -> dict[str, object]:
    hosts = ", ".join(visible(node_host(node)) for node in network.nodes)
    symbols = ", ".join(asset.symbol for asset in network.assets)
    confirmations = trn("{n} confirmation", "{n} confirmations", network.confirmations)
    about = tr(
        "Chain {chain_id} · {symbols} · {confirmations}",
        chain_id=network.chain_id,
        symbols=symbols,
        confirmations=confirmations,
    )
    if network.ledger == XAHAU:
        about = tr(
            "Xahau network {chain_id} · {symbols}", chain_id=network.chain_id, symbols=symbols
        )
    return {
        "name": network.name,
        "label": network.label,
        "testnet": network.testnet,
        "custom": all(network.name != preset.name for preset in PRESETS),
        "text": f"{about} · {hosts}",
    }
