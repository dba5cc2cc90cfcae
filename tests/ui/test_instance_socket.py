"""What other users of the computer can do about the one window, and about its entry for login."""

import os

from corral.owner import login
from corral.owner.context import Owner
from corral_desktop.instance import Instance


def test_the_sockets_name_cannot_be_known_beforehand(ui, tmp_path):
    names = set()
    for _ in range(2):
        instance = Instance(tmp_path)
        assert instance.claim(call=True) and instance._server.isListening()
        names.add(instance._server.serverName())
        instance.release()
    assert len(names) == 2


async def test_only_the_owner_can_change_what_starts_at_login(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    owner, umask = Owner(tmp_path / "my data"), os.umask(0)
    try:
        login.start_at_login(owner, True)
    finally:
        os.umask(umask)
        await owner.close()
    entry = tmp_path / "autostart" / "corral.desktop"
    assert not (entry.stat().st_mode | entry.parent.stat().st_mode) & 0o077
    assert entry.read_text().endswith(f'"--tray" "{tmp_path}/my data"\n')
