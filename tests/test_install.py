"""The ways that people get the code: a wheel, a git URL, and a plain clone."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from comfy_host import PACK
from helpers import chroma
from PIL import Image

import colorize_core as cc


def run(*command, cwd, **environment):
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | environment
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the working tree, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=PACK).splitlines():
        if (PACK / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PACK / name, folder / name)
    for command in (
        "init",
        "add -A",
        "-c user.name=test -c user.email=test@example.org commit -m test",
    ):
        run("git", *command.split(), cwd=folder)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_installed_command_colors_a_photo(way, clone, small, tmp_path):
    source = f"git+{clone.as_uri()}"
    if way == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, clone, cwd=tmp_path)
        (source,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, source, cwd=tmp_path)
    assert [p.name for p in site.iterdir() if p.suffix != ".dist-info" and p.name != "bin"] == [
        "colorize_core"
    ]
    Image.fromarray(small).save(tmp_path / "photo.jpg")
    run(site / "bin" / "colorize", "photo.jpg", cwd=tmp_path, PYTHONPATH=str(site))
    assert chroma(Image.open(tmp_path / "photo_colorized.jpg")) > 5
    for command in "colorize-train", "colorize-eval":
        assert command in run(site / "bin" / command, "--help", cwd=tmp_path, PYTHONPATH=str(site))


@pytest.mark.parametrize(
    "module", ["colorize_core", "colorize_core.cli.train", "colorize_core.cli.evaluate"]
)
def test_each_command_runs_from_a_clone_and_its_help_needs_no_torch(module, clone, tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    assert "usage: colorize" in run(
        sys.executable, "-m", module, "--help", cwd=clone, PYTHONPATH=str(tmp_path)
    )


def test_the_command_runs_as_a_module_of_the_host(clone, small, tmp_path):
    """Windows portable's Python looks in ComfyUI's folder, and never in the current one."""
    (tmp_path / "custom_nodes").mkdir()
    (tmp_path / "custom_nodes" / "my-clone").symlink_to(clone)
    Image.fromarray(small).save(tmp_path / "photo.jpg")
    run(sys.executable, "-m", "custom_nodes.my-clone.colorize_core", "photo.jpg", cwd=tmp_path)
    assert chroma(Image.open(tmp_path / "photo_colorized.jpg")) > 5


def test_colorizing_in_memory_needs_no_file_libraries(clone, tmp_path):
    for name in "pyvips", "av", "sklearn", "exiv2", "pillow_heif":
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    script = "import numpy, colorize_core as cc;"
    script += "print(cc.colorize(numpy.zeros((9, 9))).shape, cc.rebalance.__name__)"
    assert (
        run(sys.executable, "-c", script, cwd=clone, PYTHONPATH=str(tmp_path))
        == "(9, 9, 3) rebalance\n"
    )


def host_python(folder, *without):
    """A new environment that borrows this one's packages, so that torch is not fetched again."""
    venv.create(folder / "host", with_pip=False)
    python = folder / "host" / "bin" / "python"
    (borrowed := folder / "borrowed").mkdir()
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if not package.name.startswith(without):
            (borrowed / package.name).symlink_to(package)
    (site,) = folder.glob("host/lib/*/site-packages")
    (site / "borrowed.pth").write_text(str(borrowed))
    return python


OPENCV = ("cv2", "opencv", "pillow_heif", "_pillow_heif", "comfyui_colorize")
COLORIZES = (
    "import numpy, colorize_core as cc; cc.colorize(numpy.eye(64)[None, ..., None], film=True)"
)


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="NumPy 1.26 has no wheels")
def test_installing_leaves_a_hosts_opencv_and_numpy_as_they_were(clone, tmp_path):
    python = host_python(tmp_path, "numpy", *OPENCV)
    hosts = "numpy==1.26.4", "opencv-contrib-python-headless==4.11.0.86"
    run(python, "-m", "pip", "install", "--no-compile", *hosts, cwd=tmp_path)
    run(python, "-m", "pip", "install", "-r", clone / "requirements.txt", cwd=tmp_path)
    run(python, clone / "install.py", cwd=tmp_path)
    check = (
        "import cv2; print(numpy.__version__, cv2.__version__, cv2.ximgproc.guidedFilter.__name__)"
    )
    assert run(python, "-c", f"{COLORIZES}; {check}", cwd=clone) == "1.26.4 4.11.0 guidedFilter\n"


def test_installing_gives_a_bare_host_what_it_lacks(clone, tmp_path):
    python = host_python(tmp_path, *OPENCV)
    assert subprocess.run([python, "-c", "import cv2"], capture_output=True).returncode
    run(python, clone / "install.py", cwd=tmp_path)
    assert (
        run(python, "-c", f"{COLORIZES}; import pillow_heif; print('works')", cwd=clone)
        == "works\n"
    )


def test_the_version_that_comfyui_manager_reads_is_the_librarys():
    stated = re.findall(r'^version = "(.*)"', (PACK / "pyproject.toml").read_text(), re.M)
    assert stated == [cc.__version__]
