"""Setting the brakes that a daemon applies by itself."""

from corral.model.brakes import SignedBrakes
from corral.protocol.messages import Command


class SetBrakes(Command, frozen=True):
    """An older revision than the daemon has is ignored."""

    signed: SignedBrakes
