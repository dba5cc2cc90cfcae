"""The real window, printing the time of its first frame and of each frame with a new request."""

import sys
import time
from pathlib import Path

from corral_desktop import app

paint, start = app.Desktop.paint, app.Desktop.start
arrived = []


def say(_frame=None):
    print(time.monotonic(), flush=True)


def painted(desktop):
    paint(desktop)
    say()


def started(desktop, passphrase):
    start(desktop, passphrase)
    desktop.shell.inbox.arrived.connect(arrived.append)
    desktop.window.frameSwapped.connect(lambda: arrived and say(arrived.clear()))


app.Desktop.paint, app.Desktop.start = painted, started
sys.exit(app.run(Path(sys.argv[1]), sys.argv[2]))
