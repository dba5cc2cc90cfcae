"""A daemon that is started with public values only, where nobody can fetch it a pairing code."""

from contextlib import closing

from corral.agent.admission import Admission
from corral.agent.home import Home
from corral.agent.journal import Journal
from corral.channel.session import public_key


def consign(home: Home, authority: bytes) -> str:
    """Call it before the daemon listens. Gives the line by which its owner learns its key."""
    home.prepare()
    journal = Journal(home.state)
    with closing(journal.database):
        Admission(journal).belong_to(authority)
    return f"daemon-key {public_key(home.identity().noise_secret).hex()}"
