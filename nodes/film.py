"""ReadFilm and SaveFilm: the library's video reading and writing, round a graph of stages."""

import os
from pathlib import Path
from typing import Any

import folder_paths
import torch
from comfy import model_management
from comfy_api.latest import io, ui

from ..colorize_core.errors import InputError
from ..colorize_core.files.film_batches import read_film, write_film
from ..colorize_core.files.previews import is_viewable
from ..colorize_core.settings import VideoSettings
from . import folders, host, notices, sockets

Film = io.Custom("COLORIZE_FILM")


def frames_widget() -> io.Input:
    tooltip = "A film's range of frames, first:end, such as 100:250. A colon alone is all of it."
    return io.String.Input("frames", default=VideoSettings.frames, tooltip=tooltip)


class ReadFilm(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "ReadFilm",
            "Takes the frames out of a short video, upright and in their true colours.",
            aliases=["video", "movie", "frames"],
            inputs=[io.Video.Input("video", tooltip="From Load Video."), frames_widget()],
            outputs=[
                Film.Output("film", tooltip="Its timing, geometry and sound, for SaveFilm."),
                io.Image.Output("images", tooltip="The frames, as one batch."),
            ],
        )

    @classmethod
    def validate_inputs(cls, frames: str | None = None) -> bool | str:
        return notices.refusal(lambda: VideoSettings(frames=frames or ":"))

    @classmethod
    def execute(cls, video: Any, frames: str) -> io.NodeOutput:
        source = video.get_stream_source()
        is_trimmed = any(getattr(video, "get_active_trim_window", tuple)())
        if is_trimmed or not isinstance(source, str | os.PathLike):
            raise InputError("Wire Load Video straight to this node. To trim the film, set frames.")
        memory = model_management.get_free_memory(torch.device("cpu"))
        images, film = read_film(Path(source), frames, memory, host.progress_bar())
        count, height, width = film.shape
        return io.NodeOutput(
            film, images, ui=notices.shown(f"{count} frames of {width} x {height}")
        )


class SaveFilm(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "SaveFilm",
            "Saves colorized frames as an MP4 with the original's timing, geometry and sound.",
            aliases=["save video", "movie", "mp4"],
            inputs=[
                Film.Input("film", tooltip="From ReadFilm."),
                io.Image.Input("images", tooltip="The film's frames in colour, from MergeLAB."),
                io.String.Input(
                    "filename_prefix",
                    default="video/colorized",
                    tooltip="A name in ComfyUI's output folder. A number is added to it.",
                ),
                sockets.number("quality", VideoSettings.quality),
            ],
            is_output_node=True,
        )

    @classmethod
    def validate_inputs(cls, filename_prefix: str | None = None) -> bool | str:
        return notices.refusal(lambda: folders.output_path(filename_prefix or ""))

    @classmethod
    def execute(cls, film: Any, images: Any, filename_prefix: str, quality: int) -> io.NodeOutput:
        folders.output_path(filename_prefix)  # one that came by a wire is not yet checked
        folder, stem, number, subfolder, _ = folder_paths.get_save_image_path(
            filename_prefix, folder_paths.get_output_directory(), images.shape[2], images.shape[1]
        )
        target = Path(folder, f"{stem}_{number:05}_.mp4")
        notes = sorted(write_film(target, film, images, quality, host.progress_bar()))
        if not is_viewable(target):
            notes.append(
                "Its odd size or wide colour needs a form of H.264 that some players lack."
            )
        player = ui.PreviewVideo([ui.SavedResult(target.name, subfolder, io.FolderType.output)])
        text = "\n".join([f"Saved as {target}", *notes])
        return io.NodeOutput(ui=player.as_dict() | notices.shown(text, bool(notes)))
