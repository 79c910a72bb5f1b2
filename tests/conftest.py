import gc
import logging
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings
from support import fork_server, quick_configs
from support.browser import TEXT, Page, start_chromium
from support.commands import cli
from support.paths import DATA

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # searching torch's objects for garbage is slow, and finds none
quick_configs.install()


def pytest_configure(config):
    stack = ExitStack()
    stack.enter_context(fork_server.serving())
    config.add_cleanup(stack.close)


def pytest_collection_modifyitems(items):
    """Run the files that have slow tests first, so that parallel workers finish together."""
    slow_files = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow_files)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def _undo_the_logging_setup_of_commands():
    yield
    logger = logging.getLogger("fairseq_align")
    logger.handlers, logger.propagate = [], True


@pytest.fixture
def untrained_models_translate(monkeypatch):
    """Lets a test see the nonsense of a barely trained network, which a user is spared."""
    monkeypatch.setattr("fairseq_align.aligners.nmt.checkpoints._UNLEARNED_LOSS", float("inf"))
    monkeypatch.setattr("fairseq_align.apps.translator._is_usable", lambda tokens, source: True)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def project(write):
    def project(source, target, links, *flags):
        files = (
            write(n, f"{t}\n") for n, t in (("src", source), ("tgt", target), ("links", links))
        )
        return cli("project --links-base 0", *files, *flags)

    return project


@pytest.fixture
def data(tmp_path):
    """A data folder that a test may damage."""
    return shutil.copytree(DATA, tmp_path / "data-bin")


@pytest.fixture
def shown(write):
    """Text, two systems' links and gold, as arguments of ``view``."""
    src, tgt, a, b, gold = (write(name, text) for name, text in TEXT.items())
    return src, tgt, a, b, "--gold", gold


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    from support.encoders import save_encoder  # imports transformers

    return save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def offline_hub(tmp_path, monkeypatch):
    """An empty Hugging Face cache, and no network."""
    constants = pytest.importorskip("huggingface_hub.constants")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return tmp_path / "hub"


@pytest.fixture
def cached_labse(monkeypatch):
    """Skip the test unless LaBSE has been downloaded already, since it has 1.9 GB."""
    constants = pytest.importorskip("huggingface_hub.constants")
    folder = Path(constants.HF_HUB_CACHE, "models--sentence-transformers--LaBSE")
    if not any(folder.glob("snapshots/*/model.safetensors")):
        pytest.skip("LaBSE is not in the Hugging Face cache")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as browser:
        yield browser


@pytest.fixture
def page(chromium, tmp_path):
    page = Page(chromium, tmp_path)
    yield page
    page.close()
