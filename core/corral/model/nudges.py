"""Which Apprise URLs a daemon will use.

Apprise also has services that run programs or write to the local desktop and syslog, and options
that read local files. So both are listed here by what is allowed.
"""

import re

from corral.model.errors import CorralError

DEFAULT_AFTER, LONGEST_AFTER = 30, 3600
QUIET = 900  # seconds between two nudges of one agent
_MAX_URL = 2048
_SERVICES = {
    "ntfy": "ntfy ntfys",
    "Gotify": "gotify gotifys",
    "Pushover": "pover",
    "Pushbullet": "pbul",
    "Bark": "bark barks",
    "Telegram": "tgram",
    "Signal": "signal signals",
    "Matrix": "matrix matrixs",
    "Slack": "slack",
    "Discord": "discord",
    "Mattermost": "mmost mmosts",
    "Zulip": "zulip",
    "Twilio": "twilio",
    "PagerDuty": "pagerduty",
    "Home Assistant": "hassio hassios",
    "email": "mailto mailtos",
    "an Apprise server": "apprise apprises",
    "a webhook": "json jsons form forms",
}
_BY_SCHEME = {scheme: name for name, schemes in _SERVICES.items() for scheme in schemes.split()}
_OPTIONS = re.compile(
    "to|from|cc|user|pass|token|auth|apikey|smtp|name|mode|method|channel|topic|thread|tags"
    "|priority|sound|level|group|region|severity|image|format"
)


def parse_url(text: str) -> str:
    """No refusal repeats any of it: the URL is a secret."""
    scheme, _, rest = text.strip().strip("\"'<>").partition("://")
    if len(text) > _MAX_URL or not re.fullmatch("[!-~]+", rest):
        raise _refused("That is not one Apprise URL. One looks like ntfys://host/topic")
    if scheme.lower() not in _BY_SCHEME:
        starts = ", ".join(sorted(_BY_SCHEME))
        raise _refused(f"Corral nudges through network services only. Start the URL with {starts}")
    for option in filter(None, re.split("[?&;]", rest)[1:]):
        if not _OPTIONS.fullmatch(option.partition("=")[0].lower()):
            raise _refused(
                f"The URL may have only these options: {_OPTIONS.pattern.replace('|', ', ')}"
            )
    return f"{scheme.lower()}://{rest}"


def service_of(url: str) -> str:
    return _BY_SCHEME[url.partition("://")[0]]


def _refused(why: str) -> CorralError:
    return CorralError("bad_nudge_url", f"{why}. Nothing was changed.")
