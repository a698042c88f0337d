"""LoadColorizer."""

from pathlib import Path

import folder_paths
from comfy import model_management
from comfy_api.latest import io

from .. import colorize_core
from ..colorize_core.settings import SHIPPED_MODELS
from . import host, sockets

_FOLDER = "colorizers"


def register_model_folder() -> None:
    folder_paths.add_model_folder_path(_FOLDER, str(Path(folder_paths.models_dir, _FOLDER)))


class LoadColorizer(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        files = [
            name
            for name in folder_paths.get_filename_list(_FOLDER)
            if name.endswith(".safetensors")
        ]
        return sockets.schema(
            "LoadColorizer",
            "Loads a colorizing model. The first use downloads its encoder from the Hugging Face Hub.",
            aliases=sockets.PURPOSE,
            inputs=[
                io.Combo.Input(
                    "model",
                    [*SHIPPED_MODELS, *files],
                    tooltip="dinov2 gives the best colour; densenet is the paper's model. "
                    f"Files in models/{_FOLDER} are listed too.",
                ),
                io.String.Input(
                    "hub",
                    default="",
                    optional=True,
                    tooltip="owner/repo[@revision] on the Hugging Face Hub, used instead of model.",
                ),
            ],
            outputs=[sockets.Colorizer.Output("colorizer", tooltip="The model.")],
        )

    @classmethod
    def fingerprint_inputs(cls, model: str = "", hub: str = "") -> int:
        path = folder_paths.get_full_path(_FOLDER, model) if model else None
        return Path(path).stat().st_mtime_ns if path else 0

    @classmethod
    def execute(cls, model: str, hub: str = "") -> io.NodeOutput:
        if model not in SHIPPED_MODELS:
            model = folder_paths.get_full_path_or_raise(_FOLDER, model)
        device = model_management.get_torch_device()
        colorizer = colorize_core.load_colorizer(
            model, device, hub=hub.strip() or None, dtype=host.dtype_for(device)
        )
        return io.NodeOutput(host.managed(colorizer))
