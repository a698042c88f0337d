"""The routes of Colorize Files' panel: what the input folder holds, and pictures of the results."""

import asyncio
import os
from pathlib import Path
from typing import Any

from aiohttp import web
from server import PromptServer

from ..colorize_core.errors import InputError
from ..colorize_core.files.formats import CONTAINERS, PICTURES, VIDEOS, suffix_of
from ..colorize_core.files.guard import is_inside
from ..colorize_core.files.planning import record_of
from ..colorize_core.files.previews import is_viewable, stand_in, thumbnail
from ..colorize_core.files.report.entries import stamp
from ..colorize_core.files.walking import is_hidden, readable, real_path
from ..colorize_core.imaging.workers import lone_threads
from . import folders

# One at a time, since a page asks for many at once and each may be of a large scan.
_drawing = lone_threads(1)


def add_file_routes() -> None:
    routes = PromptServer.instance.routes
    routes.get("/colorize/inputs")(_list)
    routes.get("/colorize/results/{size:small|large}/{key}")(_send)


def described(result: Path) -> dict[str, Any]:
    """What the panel needs to show a result."""
    name = real_path(result).relative_to(real_path(folders.output_path()))
    return {
        "name": readable(result.name),
        # In hexadecimal, a name in any encoding passes through JSON and a URL.
        "key": os.fsencode(name).hex(),
        "version": stamp(result),
        "plays": suffix_of(result) in CONTAINERS and is_viewable(result),
    }


async def _list(request: web.Request) -> web.Response:
    try:
        return web.json_response(await asyncio.to_thread(_listing, request.query.get("folder", "")))
    except (InputError, OSError) as error:
        return web.json_response({"error": str(error)}, status=400)


def _listing(name: str) -> dict[str, Any]:
    root = folders.input_path()
    found: dict[str, list[str]] = {"folders": [], "media": [], "edits": []}
    for path in sorted(folders.input_path(name).iterdir(), key=lambda path: path.name.casefold()):
        # A widget cannot hold a name that is not Unicode, though the folder round it can be chosen.
        if is_hidden(path.name) or readable(path.name) != path.name:
            continue
        if path.is_dir():
            found["folders"] += [path.name] if is_inside(path, root) else []
        elif suffix_of(path) in PICTURES or suffix_of(path) in VIDEOS:
            found["media"].append(path.name)
        elif suffix_of(path) == ".json":
            found["edits"].append(path.name)
    return {"root": str(root), **found}


async def _send(request: web.Request) -> web.StreamResponse:
    loop = asyncio.get_running_loop()
    try:
        name = os.fsdecode(bytes.fromhex(request.match_info["key"]))
        return await loop.run_in_executor(_drawing, _picture, name, request.match_info["size"])
    except (ValueError, OSError):
        raise web.HTTPNotFound from None


def _picture(name: str, size: str) -> web.StreamResponse:
    if not record_of(path := folders.output_path(f"./{name}")):
        raise InputError(f"{name} is no result.")
    if size == "large" and is_viewable(path):
        return web.FileResponse(path)
    return web.Response(
        body=thumbnail(path) if size == "small" else stand_in(path),
        content_type="image/jpeg",
        headers={"Cache-Control": "private, max-age=86400"},  # the URL holds the file's version
    )
