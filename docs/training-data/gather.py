"""Copies the training photos out of clones of the listed repositories.

    python gather.py CLONES PHOTOS [RANK]

CLONES holds each repository of training-sources.tsv as OWNER/NAME; a bare clone will do. With RANK,
only the photos ranked below it are copied.
"""

import csv
import gzip
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def gather(clones: Path, photos: Path, below: float) -> None:
    with (HERE / "training-sources.tsv").open() as file:
        commits = {row["repo"]: row["commit"] for row in csv.DictReader(file, delimiter="\t")}
    with gzip.open(HERE / "training.tsv.gz", "rt") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            # Named by rank, so that `colorize-train --limit` takes the varied sources first.
            name = f"{int(row['rank']):05d}{Path(row['path']).suffix.lower()}"
            target = photos / row["category"] / name
            if int(row["rank"]) < below and not target.exists():
                blob = f"{commits[row['repo']]}:{row['path']}"
                command = ["git", "-C", str(clones / row["repo"]), "cat-file", "blob", blob]
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(subprocess.check_output(command))


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    gather(Path(sys.argv[1]), Path(sys.argv[2]), float([*sys.argv, "inf"][3]))
