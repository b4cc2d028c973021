"""Errors that the user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class Refused(Exception):
    """The command cannot go on. The message says why, and is shown without a traceback."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a hint for a mistyped word: the closest known one, or else a list of them."""
    choices = sorted(known)
    if close := get_close_matches(word, choices, n=1):
        return f"Did you mean {close[0]}?"
    more = ", ..." if len(choices) > 30 else ""
    return f"Choose from {', '.join(choices[:30])}{more}." if choices else ""


def one_line(error: BaseException) -> str:
    """Return the first line of an error's message, or its type if it has none."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
