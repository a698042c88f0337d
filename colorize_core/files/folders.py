"""Colorizes files and whole folders. One bad file does not stop the rest, and nothing is lost."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..atomic import clear_partials
from ..errors import InputError
from ..guidance.edits import EditsLike, read_edits
from ..models.colorizer import Colorizer
from ..pipeline import Pipeline
from ..prediction import Progress, no_progress
from .guard import Confine, Guard
from .guides import Guides
from .options import split_settings
from .outcomes import Outcome, Tell
from .placing import Places
from .planning import Job, plan
from .report.writing import write_report
from .runner import Runner

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]


def colorize_files(
    inputs: Paths,
    output: PathLike | None = None,
    colorizer: Colorizer | None = None,
    *,
    hints: Paths | None = None,
    strokes: Paths | None = None,
    color: str | Sequence[str] | None = None,
    within: Paths | None = None,
    edits: EditsLike | None = None,
    reference: PathLike | None = None,
    mask: PathLike | None = None,
    overwrite: bool = False,
    skip_color: bool = False,
    report: bool = False,
    save_prints: bool = False,
    share: tuple[int, int] = (0, 1),
    confine: Confine = None,
    progress: Progress = no_progress,
    tell: Tell = lambda text: None,
    on_outcome: Callable[[Outcome], object] = lambda outcome: None,
    **settings: Any,
) -> list[Outcome]:
    """Colorize pictures, videos and folders of them, as the `colorize` command does.

    Returns each file's outcome; a file that fails does not raise. `share=(i, n)` takes every n-th
    file from the i-th on. `confine` is a folder to read in and one to write in; a link out of them
    fails. `progress` counts files, in thousandths; `tell` gets lines such as "4 of 14: a.tif", and
    `on_outcome` each outcome as soon as it is known. The other keywords are the command's flags; a
    list stands for a repeated flag.
    """
    chosen, video = split_settings(settings)
    planned = plan(_paths(inputs), None if output is None else Path(output), video)
    jobs = planned.jobs
    is_path = isinstance(edits, str | os.PathLike) and os.path.lexists(edits)
    given: dict[str, Any] = {
        "hints": hints,
        "strokes": strokes,
        "within": within,
        "edits": edits if is_path else None,
        "reference": reference,
        "mask": mask,
    }
    colors = [color] if isinstance(color, str) else color or []
    points = None if is_path or edits is None else read_edits(edits)
    guides = Guides({kind: _paths(paths) for kind, paths in given.items()}, colors, jobs, points)
    guard, places = Guard.of(jobs, guides.files, confine, overwrite), Places(jobs, video)
    for file in guides.files:
        guard.check_source(file)
    pipeline = Pipeline.prepare(colorizer, chosen, guides.shared("reference"))
    run = Runner(pipeline, video, guides, skip_color, save_prints, guard, places)

    def announced(outcome: Outcome) -> Outcome:
        if outcome.message and outcome.status != "done before":
            log.warning("%s", outcome.message)
        on_outcome(outcome)
        return outcome

    # Jobs that want one name stay in one process, which alone shares out that name's numbers.
    mine = {
        job for family in list(places.families.values())[share[0] :: share[1]] for job in family
    }
    own = [job for job in jobs if job in mine]
    unused = [] if share[0] else _unused(planned.unknown, guides, jobs)
    for _, outcome in unused:
        announced(outcome)
    clear_partials(job.target for job in own if guard.may_write(job.target))
    done = [
        (job, announced(outcome))
        for outcome, job in zip(run.outcomes(own, progress, tell), own, strict=True)
    ]
    clear_partials(run.written)  # those of pages and of numbered names
    if report:
        _write_reports(done + unused, guard, tell)
    return [outcome for _, outcome in done + unused]


def colorize_video(
    source: PathLike, output: PathLike, colorizer: Colorizer | None = None, **options: Any
) -> None:
    """Colorize one video, stabilised unless `stabilize=False`. Takes `colorize_files`'s keywords."""
    for outcome in colorize_files(source, output, colorizer, **options):
        if outcome.status not in ("colorized", "passed over"):
            raise InputError(outcome.message)


def _paths(given: Paths | None) -> list[Path]:
    if isinstance(given, str | os.PathLike):
        return [Path(given)]
    return [Path(path) for path in given or ()]


def _unused(unknown: list[Job], guides: Guides, jobs: list[Job]) -> list[tuple[Job, Outcome]]:
    """The files that no job reads, each with the job whose report lists it."""
    reason = "is of no known picture or video format, and was passed over."
    return [
        *(
            (job, Outcome(job.source, job.target, "passed over", f"{job.source} {reason}"))
            for job in unknown
        ),
        *((jobs[0], Outcome(file, file, "failed", why)) for file, why in guides.unmatched(jobs)),
    ]


def _write_reports(done: list[tuple[Job, Outcome]], guard: Guard, tell: Tell) -> None:
    """One in each output folder, since several inputs may have theirs on several drives."""
    by_root = defaultdict(list)
    for job, outcome in done:
        by_root[job.root or job.target.parent, job.root is not None].append(outcome)
    for (root, is_own), outcomes in by_root.items():
        log.info("Report: %s", write_report(root, is_own, outcomes, guard, tell))
