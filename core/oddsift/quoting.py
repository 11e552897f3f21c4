"""Quoting of arguments in commands that the user copies into a terminal."""

import re
import shlex
import sys


def quote_argument(argument: str) -> str:
    """Return `argument` quoted for every shell if that is possible, and otherwise for this system's."""
    if re.fullmatch(r"[\w.,=/:+-]+", argument):
        return argument
    if not re.search(r'["$`!\\]|%.*%', argument):
        return f'"{argument}"'
    return _quote_for_cmd(argument) if sys.platform == "win32" else shlex.quote(argument)


def _quote_for_cmd(argument: str) -> str:
    """cmd.exe knows no single quotes, and expands %NAME% even within double quotes.

    Backslashes are doubled before a quote, as the C runtime requires. A quote is doubled and not escaped, which keeps
    cmd.exe inside the quoted text.
    """
    parts = (re.sub(r'(\\+)(?="|\Z)', r"\1\1", part).replace('"', '""') for part in argument.split("%"))
    return "^%".join(f'"{part}"' for part in parts)
