"""The cache of machine code never gives code that was compiled from other source."""

import os
import sys
from importlib import import_module, invalidate_caches

import pytest
from numba.core import config

from fairseq_align.aligners import compiling

SOURCES = {
    "__init__": "",
    "origin": "OFFSET = 100\nSTEP = 1000\nSCALE = 1",
    "constants": "from loops.origin import OFFSET, SCALE, STEP",
    "raw": """
from numba.extending import intrinsic

@intrinsic
def seven(context):
    from numba import int64
    return int64(), lambda context, *_: context.get_constant(int64, 7)
""",
    "inner": """
from fairseq_align.aligners.compiling import inlined
from loops.constants import OFFSET, SCALE

@inlined
def shift(x, scale=SCALE):
    return scale * x + OFFSET
""",
    "outer": """
from fairseq_align.aligners.compiling import compiled
from loops import constants
from loops.inner import shift
from loops.raw import seven

@compiled
def run(x):
    return shift(x) + constants.STEP + seven()
""",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A package of compiled functions, with an empty user's cache."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(config, "CACHE_DIR", "")
    monkeypatch.setattr(compiling, "user_cache_dir", lambda: tmp_path / "cache")
    monkeypatch.setattr(compiling, "__file__", str(tmp_path / "installed/compiling.py"))
    folder = tmp_path / "loops"
    folder.mkdir()
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    return folder


def import_again():
    for name in [name for name in sys.modules if name.partition(".")[0] == "loops"]:
        del sys.modules[name]
    invalidate_caches()
    compiling._source_hash.cache_clear()
    return import_module("loops.outer").run


def result_and_whether_cached():
    run = import_again()
    return run(1), bool(run.stats.cache_hits)


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("inner", "x + OFFSET", "x - OFFSET", 908),
        ("origin", "OFFSET = 100", "OFFSET = 200", 1208),
        ("origin", "STEP = 1000", "STEP = 2000", 2108),
        ("origin", "SCALE = 1", "SCALE = 2", 1109),
        ("raw", "7", "8", 1109),
    ],
)
def test_a_change_in_another_file_is_compiled_and_both_versions_stay(
    package, file, old, new, expected
):
    assert result_and_whether_cached() == (1108, False)
    (package / f"{file}.py").write_text(SOURCES[file].replace(old, new))
    assert result_and_whether_cached() == (expected, False)
    (package / f"{file}.py").write_text(SOURCES[file])
    assert result_and_whether_cached() == (1108, True)


def test_a_change_during_a_run_does_not_file_old_code_under_the_new_source(package):
    run = import_again()
    (package / "raw.py").write_text(SOURCES["raw"].replace("7", "8"))
    assert run(1) == 1108
    assert result_and_whether_cached() == (1109, False)


@pytest.mark.parametrize("blocked", [["installed"], ["cache"], ["installed", "cache"]])
def test_any_folder_that_can_be_written_holds_the_cache(package, tmp_path, blocked):
    for name in blocked:
        (tmp_path / name).touch()  # which stops root too, unlike a folder's permissions
    assert result_and_whether_cached() == (1108, False)
    assert result_and_whether_cached() == (1108, len(blocked) < 2)


def test_a_damaged_file_is_compiled_again(package, tmp_path):
    result_and_whether_cached()
    (stored,) = tmp_path.rglob("*.nbc")
    stored.write_bytes(stored.read_bytes()[:100])
    assert result_and_whether_cached() == (1108, False)
    assert result_and_whether_cached() == (1108, True)


def test_the_files_unused_for_the_longest_are_removed(package, tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "_MAX_CACHE_FILES", 2)
    result_and_whether_cached()
    (used,) = tmp_path.rglob("*.nbc")
    unused = used.with_name("unused.nbc")
    unused.touch()
    os.utime(used, (1, 1))
    os.utime(unused, (2, 2))
    import_again()(1)
    import_again()(1.5)
    assert used.exists() and not unused.exists() and len(list(tmp_path.rglob("*.nbc"))) == 2
