"""The owner's settings and networks."""

from pathlib import Path

from corral.model.networks import PRESETS, Network
from corral.owner.records import Settings
from corral.owner.store.base import Base
from corral.owner.store.changes import Change, NetworksChanged


class Preferences(Base):
    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self._networks: dict[str, Network] | None = None
        self.settings = self.fact("settings", Settings, Settings())

    def _changes(self, since: int) -> list[Change]:
        changes = super()._changes(since)
        networks, self._networks = self.networks(), None
        if networks != self.networks():
            changes.append(NetworksChanged())
        settings, self.settings = self.settings, self.fact("settings", Settings, Settings())
        if settings != self.settings:
            changes.append(self.settings)
        return changes

    def save_settings(self, settings: Settings) -> None:
        with self.writing(durable=False) as changes:
            self.save_fact("settings", settings)
            self.settings = settings
            changes.append(settings)

    def networks(self) -> dict[str, Network]:
        """The presets, with the owner's additions, by name."""
        if self._networks is None:
            own = self.fact("networks", dict[str, Network], {})
            self._networks = {preset.name: preset for preset in PRESETS} | own
        return self._networks

    def save_network(self, name: str, network: Network | None) -> None:
        """None drops a custom network, or puts a preset back as it was."""
        with self.writing() as changes:
            own = self.fact("networks", dict[str, Network], {}) | {name: network}
            self.save_fact("networks", {key: value for key, value in own.items() if value})
            self._networks = None
            changes.append(NetworksChanged())
