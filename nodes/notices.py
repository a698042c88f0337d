"""Sentences on a node. `web/notices.js` shows these, and the message of any exception."""

from collections.abc import Callable, Iterable
from typing import Any

from ..colorize_core.errors import ColorizeError


def shown(text: str, warning: bool = False) -> dict[str, Any]:
    """A node's `ui`. The host keeps it with the result, so it holds for a cached run too."""
    return {"text": [text], "colorize_warning": [warning]}


def warned(warnings: Iterable[str], otherwise: str = "") -> dict[str, Any]:
    """The `ui` of a node that may have something to warn of."""
    text = "\n".join(sorted(warnings)[:10])
    return shown(text or otherwise, bool(text)) if text or otherwise else {}


def refusal(check: Callable[[], object]) -> bool | str:
    """The answer of `validate_inputs`, to which a wired input comes as None.

    The host leaves out its own checks of the inputs that `validate_inputs` names.
    """
    try:
        check()
    except ColorizeError as error:
        return str(error)
    return True
