"""ComfyUI's entry point."""

import logging
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

WEB_DIRECTORY = "./nodes/web"


async def comfy_entrypoint() -> Any:
    try:
        # On a thread that ends, or the host's own would keep an OpenMP team; see `lone_threads`.
        with ThreadPoolExecutor(1) as loader:
            nodes = loader.submit(import_module, ".nodes", __name__).result()
    except Exception:
        # The host logs the error without its traceback.
        logging.exception("The colorize nodes did not load. Run: python install.py")
        raise
    return nodes.ColorizeExtension()
