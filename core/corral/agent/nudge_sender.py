"""The program that sends one nudge, so that Apprise's many imports never stay in the daemon.

It reads the URL and the text from standard input, and answers only by its exit status.
"""

import json
import sys

BAD_URL, NOT_TAKEN = 3, 4


def main() -> int:
    from apprise import Apprise, NotifyFormat

    url, text = json.load(sys.stdin)
    service = Apprise.instantiate(url)  # `add` would split the text into several URLs
    if service is None:
        return BAD_URL
    sent = Apprise(service).notify(text, "Corral", body_format=NotifyFormat.TEXT)
    return 0 if sent else NOT_TAKEN


if __name__ == "__main__":
    sys.exit(main())
