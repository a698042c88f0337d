"""The editor's route: redraws a picture that its node has prepared, without a run or a file."""

import asyncio
import base64
import json
import secrets
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from io import BytesIO
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
import torch
from aiohttp import web
from PIL import Image
from server import PromptServer

from ..colorize_core.errors import ColorizeError, InputError
from ..colorize_core.guidance.colors import as_hex
from ..colorize_core.guidance.edits import MAX_BYTES, check_edits
from ..colorize_core.guidance.signature import is_foreign, signature
from ..colorize_core.models.objects.loading import SegmenterSource, load_segmenter
from ..colorize_core.prediction import ColorFrame, Prediction
from ..colorize_core.stages.editor import QUICK, SHARP, Canvas
from ..colorize_core.stages.hints import points_on


class Session:
    def __init__(self, prediction: Prediction, segmenter: SegmenterSource) -> None:
        self._frames, self.photo = prediction.frames, signature(prediction.frames[0].photo)
        self.numbers = [frame.number for frame in self._frames if isinstance(frame, ColorFrame)]
        self._canvas = lru_cache(4)(partial(Canvas, segmenter=load_segmenter))
        # Only a run may ask the host for a device, so other frames are embedded on the CPU.
        Canvas(self._frame(self.numbers[0]), segmenter)

    def _frame(self, number: object) -> ColorFrame:
        if type(number) is not int or number not in self.numbers:
            raise InputError(f"There is no frame {number!r:.20} to edit.")
        frame = self._frames[number]
        assert isinstance(frame, ColorFrame)
        return frame

    @torch.inference_mode()
    def answer(self, asked: dict[str, Any]) -> dict[str, Any]:
        """Has a key for each of "before", "after" and "selection" that `asked` has."""
        frame = self._frame(asked.get("frame"))
        canvas, side = self._canvas(frame), SHARP if asked.get("sharp") else QUICK
        answer: dict[str, Any] = {}
        if "before" in asked:
            answer["before"] = _data_url(canvas.before(side))
        if "after" in asked:
            edits = check_edits(asked["after"])
            foreign = is_foreign(edits, self.photo)
            points = [] if foreign else points_on(frame, self._frames, edits)
            answer |= {"after": _data_url(canvas.after(points, side)), "foreign": foreign}
        if "selection" in asked:
            (point,) = check_edits({"points": [asked["selection"]]}).points
            outline, likely = canvas.selection(point)
            answer["selection"] = {"outline": outline, "likely": list(map(as_hex, likely))}
        return answer


_sessions: WeakValueDictionary[str, Session] = WeakValueDictionary()
# A session lives while the host caches its node's result, since the node would not run again.
_by_result: WeakKeyDictionary[Prediction, Session] = WeakKeyDictionary()
_latest: deque[Session] = deque(maxlen=1)  # for a host that caches nothing


def keep(session: Session, result: Prediction) -> str:
    """Returns the session's name, which cannot be guessed."""
    name = secrets.token_hex(16)
    _sessions[name] = _by_result[result] = session
    _latest.append(session)
    return name


def add_route() -> None:
    PromptServer.instance.routes.post("/colorize/editor")(_draw)


async def _draw(request: web.Request) -> web.Response:
    if not 0 < (request.content_length or 0) <= MAX_BYTES:
        return _error("The request is empty or too large.", 413)
    try:
        asked = json.loads(await request.read())
    except (ValueError, RecursionError):
        asked = None
    if not isinstance(asked, dict) or not isinstance(asked.get("session"), str):
        return _error("The request must be a JSON object that names a session.", 400)
    if (session := _sessions.get(asked["session"])) is None:
        return _error("The photo is no longer loaded. Run the node again.", 410)
    # The thread ends with the request, so that its OpenMP team does not slow later runs.
    thread = ThreadPoolExecutor(1)
    answer = thread.submit(session.answer, asked)
    thread.shutdown(wait=False)
    try:
        return web.json_response(await asyncio.wrap_future(answer))
    except ColorizeError as error:
        return _error(str(error), 400)


def _error(message: str, status: int) -> web.Response:
    return web.json_response({"error": message}, status=status)


def _data_url(pixels: np.ndarray) -> str:
    picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    picture.save(file := BytesIO(), "JPEG", quality=92, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
