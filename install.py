"""Installs what the pack needs into the running Python, without disturbing what a host already has.

ComfyUI-Manager runs this by itself.
"""

import subprocess
import sys
import tempfile
from importlib import invalidate_caches, metadata, util
from pathlib import Path

PACK = Path(__file__).resolve().parent
# Other packs depend on the versions of these.
HELD = ("numpy", "pillow")


def pip_install(*arguments: str | Path) -> int:
    isolation = ["-s"] * sys.flags.no_user_site  # as Windows portable runs
    return subprocess.call(
        [sys.executable, *isolation, "-m", "pip", "install", *map(str, arguments)]
    )


def main() -> int:
    if status := pip_install("-r", PACK / "requirements.txt"):
        return status
    invalidate_caches()
    lines = (PACK / "requirements-if-missing.txt").read_text("utf-8").splitlines()
    for requirement, _, module in (line.partition("# import ") for line in lines):
        if module and not util.find_spec(module):
            with tempfile.TemporaryDirectory() as folder:
                held = Path(folder, "held.txt")
                held.write_text("".join(f"{name}=={metadata.version(name)}\n" for name in HELD))
                wheel = "--only-binary", ":all:", requirement.strip()
                status |= pip_install("--constraint", held, *wheel)
    return status


if __name__ == "__main__":
    sys.exit(main())
