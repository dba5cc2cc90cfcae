"""payees."""

from corral_desktop.viewmodel import ViewModel


class Payees(ViewModel):
    pass
