"""ComfyUI's entry point."""

import logging
from typing import Any

WEB_DIRECTORY = "./nodes/web"


async def comfy_entrypoint() -> Any:
    try:
        from .nodes import ColorizeExtension
    except Exception:
        # The host logs the error without its traceback.
        logging.exception("The colorize nodes did not load. Run: python install.py")
        raise
    return ColorizeExtension()
