"""overview."""

from corral_desktop.viewmodel import ViewModel


class Overview(ViewModel):
    pass
