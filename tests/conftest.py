import os
import sys
import uuid
from pathlib import Path

import pytest
import structlog
from hypothesis import settings

from mirepoix.inference.local import LocalInference
from mirepoix.settings import KafkaSettings, Settings
from mirepoix_lab.local import LocalModels
from tests.support import ROOT, require
from tests.support.broker import running_broker
from tests.support.commands import mirepoix, personal_variables
from tests.support.composing import thinned_copy
from tests.support.postgres import Postgres

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In parallel, a file stays in one process, and so do all that share the composed episodes."""
    composing = {item.path for item in items if "composed" in item.fixturenames}
    for item in items:
        group = "composed" if item.path in composing else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))
    # The longest group starts first, so that no process is left to finish it alone.
    items.sort(key=lambda item: item.path not in composing)


@pytest.fixture(autouse=True, scope="session")
def _no_personal_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in personal_variables():
            patch.delenv(name)
        patch.setenv("MIREPOIX_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(autouse=True)
def _fresh_logging():
    """A command run in this process sets the level for good, and logs must stay out of its JSON."""
    structlog.reset_defaults()
    structlog.configure(logger_factory=lambda *_: structlog.WriteLogger(sys.stderr))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MIREPOIX_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("MIREPOIX_DATA", ROOT.parent / "shared" / "data")).resolve()
    require(folder.is_dir(), f"real data is not in {folder}; set MIREPOIX_DATA")
    return folder


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with running_broker(tmp_path_factory.mktemp("kafka")) as address:
        yield address


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def kafka_settings(broker):
    return KafkaSettings(servers=broker, prefix=f"t{uuid.uuid4().hex[:8]}-", partitions=2)


@pytest.fixture(scope="session")
def inference():
    return LocalInference()


@pytest.fixture(scope="session")
def models(inference):
    """The real services, with the real networks. The first run downloads and exports them."""
    return LocalModels(Settings(), inference)


@pytest.fixture(scope="session")
def composed(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("composed")
    small = thinned_copy(data, folder / "data")
    mirepoix("compose", small, "--out", folder / "episodes", "--scale", 0.04)
    return folder / "episodes"
