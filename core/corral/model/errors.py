"""The one error that reaches users."""


class CorralError(Exception):
    """Something that a person or a script can act on.

    `code` is stable, for scripts. `message` is our own wording: what happened, whether money
    moved, and what to do next. `detail` is text from elsewhere (a node, a daemon); it is shown
    only as a labelled quotation. None of the three ever holds a secret.
    """

    def __init__(self, code: str, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.detail = detail

    def bare(self) -> "CorralError":
        """A copy to keep, without the traceback and all that its frames hold on to."""
        return CorralError(self.code, self.message, self.detail)

    def to_json(self) -> dict[str, str]:
        fields = {"code": self.code, "message": self.message}
        return fields | {"detail": self.detail} if self.detail else fields
