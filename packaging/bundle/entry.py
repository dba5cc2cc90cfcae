"""Where every program of the bundle starts. It stands in for Python and for pip's two scripts."""

import os
import sys

# The bundled OpenSSL would look only where the machine that built it keeps its authorities.
_AUTHORITIES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def _clean_environment():
    """The loader has read its path by now. Other programs must not get our libraries from it."""
    if sys.platform == "linux":
        os.environ.pop("LD_LIBRARY_PATH", None)
        if users := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
            os.environ["LD_LIBRARY_PATH"] = users
    # With these, a child of ours would take it that the path is still set.
    for name in [name for name in os.environ if name.startswith("_PYI_")]:
        del os.environ[name]
    # On Windows these would lie in C:\etc, which every user may make. It has a store of its own.
    if sys.platform != "win32" and (authorities := next(filter(os.path.exists, _AUTHORITIES), "")):
        os.environ.setdefault("SSL_CERT_FILE", authorities)


def _module():
    """The one to run, which is taken out of the arguments. Corral starts its parts with `-m`."""
    match sys.argv[1:]:
        case ["-I" | "-P", "-m", name, *rest] | ["-m", name, *rest]:
            if name.partition(".")[0] in ("corral", "corral_desktop"):
                sys.argv[1:] = rest
                return name
    return "corral.cli.agent" if sys.argv[0].endswith("corral-agent") else "corral_desktop"


def _open_window(*arguments, **options):
    import pyi_rth_pyside6  # noqa: F401  It loads Qt, which no command or daemon should wait for.

    from corral_desktop.__main__ import open_window

    return open_window(*arguments, **options)


def main():
    _clean_environment()
    if sys.stdout is None:  # Windows gives a program without a console no streams
        sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
    name = _module()
    if name == "corral_desktop":
        from corral_desktop.__main__ import main

        sys.exit(main(_open_window))
    import runpy

    runpy.run_module(name, run_name="__main__", alter_sys=True)


main()
