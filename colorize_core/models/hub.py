"""Downloads from the Hugging Face Hub, with failures turned into advice."""

import re
from pathlib import Path

from huggingface_hub import constants, get_token, hf_hub_download

from ..errors import WeightsError

_REFUSED = (401, 403, 404)  # the Hub does not tell a private repository from a missing one


def download(repo: str, filename: str, revision: str | None) -> Path:
    """The cached copy of a Hub file. A cached commit hash costs no network call."""
    # A stale token fails even for public files, so a commit, such as an encoder's, is asked for without
    # one first. Not so a branch: refused, the client would fall back on an old cached copy.
    is_commit = re.fullmatch("[0-9a-f]{40}", revision or "")
    tokens = ([False, None] if is_commit else [None, False]) if get_token() else [None]
    errors = {}
    for token in tokens:
        try:
            return Path(hf_hub_download(repo, filename, revision=revision, token=token))
        # The client raises its HTTP library's errors too, and that library differs by version.
        except Exception as error:
            errors[token] = error
            if _status(error) not in _REFUSED:
                raise _explained(repo, filename, error) from error
    raise _explained(repo, filename, errors[None]) from errors[None]


def repair_advice(repo: str, filename: str, revision: str) -> str:
    """Deleting the model's folder would not do: its data may lie in the cache's shared blobs."""
    return f"Fetch it again: hf download {repo} {filename} --revision {revision} --force-download"


def _explained(repo: str, filename: str, error: BaseException) -> WeightsError:
    status, cause = _status(error), error.__cause__ or error
    if status in (401, 403) and get_token():
        advice = (
            "Check the name; and your token, from HF_TOKEN or `hf auth login`, which may have expired "
            "or lack access."
        )
    elif status in _REFUSED:
        advice = "Check the name and the revision. A private repository needs `hf auth login`."
    elif status:
        advice = "Try again later."
    else:
        advice = (
            "For the first run, connect to the internet and leave room on the disk. "
            "Offline, copy the whole of "
            f"{constants.HF_HUB_CACHE}, with its links, from a machine that has run it."
        )
    reason = (
        f"HTTP {status}"
        if status
        else f"{type(cause).__name__}: {' '.join(str(cause).split()):.200}"
    )
    return WeightsError(
        f"Cannot download {filename} from {repo} on the Hugging Face Hub ({reason}). {advice}"
    )


def _status(error: BaseException | None) -> int | None:
    """The client wraps some answers of the Hub in an error about the connection."""
    if error is None:
        return None
    return getattr(getattr(error, "response", None), "status_code", None) or _status(
        error.__cause__
    )
