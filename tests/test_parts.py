"""A text that is cut into parts, and the recipe that sends those to Ray's workers."""

import pickle
import re
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from support.commands import cli, words
from support.local_ray import local_ray
from support.paths import ENGLISH, FRENCH, HMM_MODEL, ROOT, lines

import fairseq_align


@pytest.fixture(scope="module")
def model():
    return fairseq_align.load(HMM_MODEL)


def text_with_a_shift(size):
    """Most lines are empty, which is quick. Lines 1000 and 1001 have each other's targets."""
    real = list(zip(lines(ENGLISH), lines(FRENCH), strict=True))
    pairs = [real[n % len(real)] if n % 7 == 0 else ("", "") for n in range(size)]
    pairs[999:1001] = (real[0][0], real[1][1]), (real[1][0], real[0][1])
    return pairs


def save(write, pairs, names=("text.en", "text.fr")):
    sides = zip(names, zip(*pairs, strict=True), strict=True)
    return [write(name, "\n".join(side) + "\n") for name, side in sides]


def by_parts(method, parts):
    parts = pickle.loads(pickle.dumps(parts))
    return [result for part in parts for result in method(pickle.loads(pickle.dumps(part)))]


def test_parts_see_their_neighbours_and_know_their_lines(model, caplog):
    pairs = [*text_with_a_shift(1002), ("cat " * 5000, "chat")]
    checks = by_parts(model.check, model.parts(pairs, 1000))
    assert [record.message[:19] for record in caplog.records] == ["line 1003 scores 0."]
    assert "line 1001" in checks[999].reason and "line 1000" in checks[1000].reason
    assert checks == list(model.check(pairs))


def test_a_part_is_read_as_the_start_of_its_text_decides(model, write):
    pairs = [(target, source) for source, target in text_with_a_shift(1001)]
    pairs[1000] = "<b>猫</b>が好きです", "<b>猫</b>が好き"  # alone, this would be refused
    text = fairseq_align.read_pairs(*save(write, pairs, ("a", "b")))
    assert by_parts(model.pharaoh_lines, model.parts(text, 1000)) == list(model.pharaoh_lines(text))


def test_parts_keep_tags_and_go_on_after_broken_ones(model, write, caplog):
    pairs = [*text_with_a_shift(1001), ("the <b>cat</b>", "le <b>chat</b>"), ("<b>a</i>", "un")]
    text = fairseq_align.read_pairs(*save(write, pairs))
    parts = model.parts(text, 1000, markup=True)
    assert by_parts(model.align_all, parts) == list(model.align_all(text, markup=True))
    assert by_parts(model.check, parts) == list(model.check(text, markup=True))
    assert caplog.messages and all("text.en, line 1003" in each for each in caplog.messages)
    with pytest.raises(fairseq_align.UsageError, match="Pass markup to `parts`"):
        model.check(next(iter(parts)), markup=False)


def test_parts_refuse_what_the_whole_text_would(model):
    assert not list(model.parts([]))
    with pytest.raises(fairseq_align.UsageError, match="the text has tags"):
        list(model.parts([("the <b>cat</b>", "le chat")]))
    with pytest.raises(fairseq_align.UsageError, match="a multiple of 1,000"):
        model.parts([], 1500)


def kill_a_busy_worker(cluster, recipe):
    deadline = time.monotonic() + 200
    while recipe.poll() is None and time.monotonic() < deadline:
        for process in cluster.process.children(recursive=True):
            with suppress(psutil.Error):
                if re.match(r"ray::MapWorker.*\.submit", " ".join(process.cmdline())):
                    process.kill()
                    return process.pid
        time.sleep(0.05)
    return None


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it finds a worker by its title")
def test_the_ray_recipe_gives_the_commands_output_though_a_worker_is_killed(write, tmp_path):
    text = save(write, text_with_a_shift(3500))
    expected = [cli(command, HMM_MODEL, *text).lines for command in ("align", "check")]
    outputs, log = (tmp_path / "links", tmp_path / "checks"), tmp_path / "log"
    flags = "--workers 2 --part-size 1000 --links", outputs[0], "--checks", outputs[1], "--address"
    with local_ray(cores=2) as cluster, log.open("w") as file:
        command = words(
            [ROOT / "examples/ray_corpus.py", HMM_MODEL, *text, *flags, cluster.address]
        )
        with subprocess.Popen(
            [sys.executable, *command], env=cluster.environment, stdout=file, stderr=file
        ) as recipe:
            try:
                killed = kill_a_busy_worker(cluster, recipe)
                assert killed and not any(path.exists() for path in outputs), log.read_text()
                assert recipe.wait(200) == 0, log.read_text()
            finally:
                recipe.kill()
    assert list(map(lines, outputs)) == expected
    loads = re.findall(r"pid=(\d+)\).* Loaded", log.read_text())
    assert 2 <= len(loads) == len(set(loads)) <= 3  # a new worker takes the place of the killed one
    assert not list(tmp_path.glob("*.partial"))
