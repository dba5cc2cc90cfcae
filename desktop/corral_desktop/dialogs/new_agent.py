"""The ways to a new agent, the deployments that did not finish, and leases left unused."""

import sys

from PySide6.QtCore import Slot

from corral.hosts.leasing import LANDLORDS
from corral.model.text import visible
from corral.owner.deploy import records as deploy_records
from corral.owner.leases import records as lease_records
from corral.owner.leases import watch as lease_watch
from corral_desktop import wording
from corral_desktop.dialogs.add_agent import AddAgent
from corral_desktop.dialogs.base import Dialog
from corral_desktop.language import later, tr
from corral_desktop.session import Session


class NewAgent(Dialog):
    source = "dialogs/NewAgentDialog.qml"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._unfinished = {each.slot: each for each in deploy_records.unfinished(self.owner)}
        self._unused = {
            slot: tenancy
            for slot, tenancy in lease_records.everything(self.owner).items()
            if slot not in self._unfinished and lease_watch.is_unused(self.owner, tenancy)
        }
        self.show(
            canHost=sys.platform == "linux",
            unfinished=[
                wording.entry(
                    visible(each.plan.name),
                    visible(
                        tr("On {host}.", host=each.host)
                        + " "
                        + (each.trouble or tr("It was cut off."))
                    ),
                    key=slot,
                    badge=tr("Unfinished"),
                    tone="caution",
                    actions=(later("Abandon"), later("Resume")),
                )
                for slot, each in self._unfinished.items()
            ]
            + [
                wording.entry(
                    visible(each.name),
                    visible(
                        tr("Its lease on {label} may still cost money.", label=each.landlord.label)
                    ),
                    key=slot,
                    badge=tr("Unused"),
                    tone="caution",
                    actions=(later("End"),),
                )
                for slot, each in self._unused.items()
            ],
        )

    @Slot()
    def pair(self) -> None:
        AddAgent(self.session).open()

    @Slot(bool)
    def deploy(self, local: bool) -> None:
        from corral_desktop.dialogs.deploy import Deploy

        with self.reporting():
            Deploy(self.session, local=local).open()

    @Slot()
    def lease(self) -> None:
        from corral.owner.leases import markets
        from corral_desktop.dialogs.deploy import Deploy

        with self.reporting():
            first, *_ = *markets.ready(self.owner), *LANDLORDS.values()
            Deploy(self.session, landlord=first.name).open()

    @Slot(str, str)
    def act(self, action: str, slot: str) -> None:
        from corral_desktop.dialogs import hosts, leasing
        from corral_desktop.dialogs.deploy import Deploy

        with self.reporting():
            if action == "End":
                leasing.end(self.session, self._unused[slot])
            elif action == "Abandon":
                hosts.abandon(self.session, self._unfinished[slot])
            else:
                dialog = Deploy(self.session, unfinished=self._unfinished[slot])
                dialog.open()
                dialog.resume()
