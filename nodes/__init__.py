"""The ComfyUI nodes: thin adapters round colorize_core."""

from comfy_api.latest import ComfyExtension, io

from .album import PrepareScan, SplitPrints
from .editor import Editor
from .file_routes import add_file_routes
from .files import ColorizeFiles
from .film import ReadFilm, SaveFilm
from .guidance import AdjustColor, ApplyHints, MatchReference, Stabilize
from .loader import LoadColorizer, register_model_folder
from .paint import SplitPaint
from .rebalance import Rebalance
from .samples import install_samples
from .sessions import add_route
from .stages import MergeLAB, PredictAB, SceneCategory
from .viewers import Compare, PreviewAB, Variations


class ColorizeExtension(ComfyExtension):
    async def on_load(self) -> None:
        register_model_folder()
        install_samples()
        add_route()
        add_file_routes()

    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        stages = [LoadColorizer, SceneCategory, PredictAB, Rebalance, MergeLAB]
        guidance = [AdjustColor, MatchReference, SplitPaint, ApplyHints, Editor]
        viewers = [Compare, Variations, PreviewAB]
        film = [ReadFilm, Stabilize, SaveFilm]
        return [*stages, *guidance, *viewers, *film, PrepareScan, SplitPrints, ColorizeFiles]
