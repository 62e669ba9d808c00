"""The error that users are meant to see, as one message with no traceback."""

from analysis.words import plain


class AnalysisError(ValueError):
    """The file, or the question put to it, is wrong. The command exits with 2."""

    def __init__(self, message: str) -> None:
        super().__init__(plain(message))
