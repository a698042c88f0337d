import numpy as np
import pytest
from comfy_host import running_server
from skimage import data
from tiny import tiny_model

import colorize_core as cc
from colorize_core.evaluation.metrics import grey_version


@pytest.fixture(scope="session")
def dinov2():
    return cc.load_colorizer("dinov2", "cpu")


@pytest.fixture(scope="session")
def densenet():
    return cc.load_colorizer("densenet", "cpu")


@pytest.fixture(scope="session")
def tiny():
    return tiny_model()


@pytest.fixture(scope="session", params=["dinov2", "densenet"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def astronaut():
    return data.astronaut()


@pytest.fixture(scope="session")
def grey(astronaut):
    picture = grey_version(astronaut)
    picture.flags.writeable = False
    return picture


@pytest.fixture(scope="session")
def small(grey):
    return np.ascontiguousarray(grey[:384:3, 32:512:3])


@pytest.fixture(scope="session")
def prediction(grey, dinov2):
    return cc.rebalance(cc.predict_ab(grey, dinov2, detail="low"))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("comfyui")) as running:
        yield running
