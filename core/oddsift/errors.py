"""Exceptions for expected failures, as opposed to bugs."""


class OddsiftError(Exception):
    """An error whose message is written for the user: the file, the cause and what to do."""


class AmbiguousError(OddsiftError):
    """The input can be read in several ways; the reading option `option` selects one.

    `choices` maps each value of that option to what it would mean, in plain words.
    """

    def __init__(self, message: str, option: str, choices: dict[str, str]) -> None:
        super().__init__(message)
        self.option = option
        self.choices = choices


class Cancelled(BaseException):
    """Raised by a progress callback to stop the work; passes through `except Exception`."""
