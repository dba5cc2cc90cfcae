"""The licences of all that the bundle carries, as one text."""

import re
import subprocess
import sys
import sysconfig
from importlib.metadata import distribution
from pathlib import Path

from contents import libraries

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_PREFACE = """\
Corral is under the MIT licence, in LICENSE. It comes with the software below.

Qt and PySide are used unchanged, under the GNU Lesser General Public License, version 3. They are
separate shared libraries, in the folder PySide6, and you may replace them with your own. Their
source is at https://download.qt.io/official_releases/, and the code of others that Qt contains is
credited at https://doc.qt.io/qt-6/licenses-used-in-qt.html.

trezor (LGPL 3) and libusb1 (LGPL 2.1 or later) are used unchanged too. They come as source, in the
folders trezorlib and usb1, where you may replace them. asyncssh is used under the Eclipse Public
License 2.0, and hidapi under its BSD licence. The source of each Python library is published under
the name and version given below. To replace any other, build Corral with packaging/bundle.py.

On Linux, the folder hidapi.libs holds shared libraries that come with hidapi, which you may replace
as well: libusb (https://libusb.info), systemd's libudev (https://systemd.io), and util-linux's
libmount and libblkid (https://kernel.org/pub/linux/utils/util-linux/), all under the LGPL 2.1 or
later; libuuid and PCRE2, under BSD licences; and libselinux, which is in the public domain.
"""


def _read(file):
    return Path(file).read_text(encoding="utf-8", errors="replace")


def _library(name):
    found = distribution(name)
    about = found.metadata
    kinds = [line for line in about.get_all("Classifier", []) if line.startswith("License")]
    stated = about.get("License-Expression") or about.get("License") or "\n".join(kinds)
    texts = [
        _read(file.locate())
        for file in found.files
        if _LICENCE_FILE.search(str(file)) and file.suffix not in (".py", ".pyc")
    ]
    if not (stated or texts):
        sys.exit(f"{name} states no licence, so it cannot be passed on. Do without it.")
    return f"{about['Name']} {found.version}", "\n\n".join([stated, *texts])


def _python():
    places = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
    text = next(_read(file) for place in places for file in place.glob("LICENSE.txt"))
    return f"Python {sys.version.split()[0]}", text


def _debian(files):
    """The packages that these system libraries came from, and the texts that those refer to."""
    names = [f"*/{Path(file).name}" for file in files]
    owners = subprocess.check_output(["dpkg-query", "--search", *names], text=True)
    for package in sorted({line.partition(":")[0] for line in owners.splitlines()}):
        yield package, _read(f"/usr/share/doc/{package}/copyright")
    for name in ("Apache-2.0", "LGPL-2.1", "LGPL-3", "GPL-3"):
        yield name, _read(f"/usr/share/common-licenses/{name}")


def notices(system_libraries):
    sections = [_python(), *map(_library, [*libraries(), "pyinstaller"])]
    if system_libraries:
        sections += _debian(system_libraries)
    rule = "=" * 80
    return _PREFACE + "".join(f"\n{rule}\n{title}\n{rule}\n{text}\n" for title, text in sections)
