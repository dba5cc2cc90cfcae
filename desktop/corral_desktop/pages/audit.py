"""audit."""

from corral_desktop.viewmodel import ViewModel


class Audit(ViewModel):
    pass
