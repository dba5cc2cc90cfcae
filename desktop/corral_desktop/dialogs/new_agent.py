"""The ways to a new agent, and the deployments that did not finish."""

import sys

from PySide6.QtCore import Slot

from corral.model.text import visible
from corral.owner.deploy import records as deploy_records
from corral_desktop import wording
from corral_desktop.dialogs.add_agent import AddAgent
from corral_desktop.dialogs.base import Dialog
from corral_desktop.session import Session


class NewAgent(Dialog):
    source = "dialogs/NewAgentDialog.qml"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._unfinished = {each.slot: each for each in deploy_records.unfinished(self.owner)}
        self.show(
            canHost=sys.platform == "linux",
            unfinished=[
                wording.entry(
                    visible(each.plan.name),
                    visible(f"On {each.host}. {each.trouble or 'It was cut off.'}"),
                    key=slot,
                    badge="Unfinished",
                    tone="caution",
                    actions=("Abandon", "Resume"),
                )
                for slot, each in self._unfinished.items()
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

    @Slot(str, str)
    def act(self, action: str, slot: str) -> None:
        from corral_desktop.dialogs import hosts
        from corral_desktop.dialogs.deploy import Deploy

        with self.reporting():
            if action == "Abandon":
                hosts.abandon(self.session, self._unfinished[slot])
            else:
                dialog = Deploy(self.session, unfinished=self._unfinished[slot])
                dialog.open()
                dialog.resume()
