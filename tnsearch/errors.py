"""The errors that tnsearch raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches

ABSOLUTE = ("atol", "abstol", "abs_tol", "tol_abs", "max_error", "max_abs_error")
"""Names for an absolute tolerance. They look like `tol`, which is no substitute for them."""
NO_ABSOLUTE = (
    "a search has no absolute tolerance; it bounds the relative error norm(x - x̂) / norm(x), "
    "and reports the largest absolute error as max_error"
)


class InputError(ValueError):
    """The data or the options cannot be used. The message is one line that names the cause."""


class OptionTypeError(InputError, TypeError):
    """An option that does not exist, or a value of the wrong type."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the nearest choice suggested."""
    known = list(choices)
    near = get_close_matches(str(name).lower(), known, n=1)
    hint = f"did you mean {near[0]!r}? " if near else ""
    return InputError(f"unknown {kind} {name!r}: {hint}choose from {', '.join(known)}")
