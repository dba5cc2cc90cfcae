"""What can go wrong with either make, in the same words."""

from corral.model.errors import CorralError


def _error(code: str, cause: str, remedy: str, detail: str = "") -> CorralError:
    return CorralError(code, f"{cause}, so nothing was signed. {remedy}".strip(), detail)


def unplugged(make: str) -> CorralError:
    remedy = "Plug it in, unlock it, and close other programs that use it. On Linux it needs its "
    return _error("device_absent", f"No {make} answers", remedy + "maker's udev rules.")


def locked(make: str) -> CorralError:
    return _error("device_locked", f"The {make} is locked", "Enter its PIN on it and try again.")


def refused(make: str) -> CorralError:
    return _error("device_refused", f"It was refused on the {make}", "")


def other_seed(make: str, found: str, wanted: str) -> CorralError:
    remedy = "It is another device, or has another seed or passphrase. Use the one that you added."
    return _error("device_differs", f"This {make} holds {found}, not {wanted}", remedy)


def not_ready(cause: str, remedy: str, detail: str = "") -> CorralError:
    return _error("device_not_ready", cause, remedy, detail)
