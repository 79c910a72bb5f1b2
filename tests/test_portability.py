"""The commands of the light distribution run without torch, and without what only Unix has."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from support.commands import cli, words
from support.paths import ENGLISH, FORMAT_2_MODEL, FORMAT_6, FRENCH, GOLD, manifest

from fairseq_align.errors import OPTIONAL_MODULES

pytestmark = pytest.mark.slow

# Libraries keep a whole copy of `os`, since they choose their code by `sys.platform`.
WITHOUT_UNIX = """
import os, signal, sys, types
import filelock, loky, numba, xopen

whole_os = types.SimpleNamespace(**vars(os))
for module in list(sys.modules.values()):
    if module.__name__ != "__main__" and vars(module).get("os") is os:
        module.os = whole_os

for name in "SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIGQUIT SIGUSR1 SIGXFSZ alarm".split():
    delattr(signal, name)
for name in (
    "pread pwrite fork killpg setsid getuid geteuid getgid chown fchown mkfifo statvfs sysconf "
    "uname sched_getaffinity O_NONBLOCK O_NOFOLLOW O_DIRECTORY O_CLOEXEC"
).split():
    vars(os).pop(name, None)
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
import fairseq_align  # which would take the None below for an imported fairseq
sys.modules.update(dict.fromkeys(sys.argv[1].split()))

from fairseq_align.cli.main import main

for line in sys.stdin:
    print(main(line.rstrip().split("\\t")), flush=True)
"""


def run_without_unix(commands, folder):
    """Return each command's exit status, and all that they printed on stderr."""
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_UNIX, " ".join(OPTIONAL_MODULES)],
        input="".join("\t".join(words(command)) + "\n" for command in commands),
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return [int(line) for line in done.stdout.splitlines() if line.isdecimal()], done.stderr


def test_the_light_commands_run(tmp_path):
    text = ENGLISH, FRENCH
    commands = [
        ("train --no-networks", *text, "--out model"),
        ("align model", *text, "--out links"),
        ("label", *text, "--out labels.gz"),
        ("check model", *text, "--out checked.csv"),
        ("align", FORMAT_6 / "model", *text, "--out links-of-a-student"),
        ("project", *text, "model --out projected"),
        ("lexicon", *text, "links --out words.csv"),
        ("view", *text, "--model model --out page.html"),
        ("score links", GOLD),
        ("convert links --out converted",),
    ]
    statuses, errors = run_without_unix(commands, tmp_path)
    assert statuses == [0] * len(commands), errors
    assert (tmp_path / "links").read_text() == cli("align", tmp_path / "model", *text).out


def test_the_other_commands_name_the_install_line(tmp_path, encoder):
    text = ENGLISH, FRENCH
    record = manifest(shutil.copytree(FORMAT_6 / "model", tmp_path / "taught"))
    record["components"]["encoder"] = {"name": str(encoder), "revision": None, "layer": 1}
    (tmp_path / "taught/manifest.json").write_text(json.dumps(record))
    needs = {
        ("align taught", *text): "transformers|torch",
        ("train", *text, "--out model"): "fairseq|torch",
        ("align", FORMAT_2_MODEL, *text): "fairseq|torch",
        ("translate", FORMAT_2_MODEL, ENGLISH): "fairseq|torch",
        ("export", FORMAT_2_MODEL, "--out exported"): "fairseq|torch|ctranslate2",
        ("train --no-networks", *text, "--out other --encoder", encoder): "transformers|torch",
        ("view", *text, GOLD, "--out figure.svg"): "matplotlib",
    }
    statuses, errors = run_without_unix(needs, tmp_path)
    assert statuses == [1] * len(needs), errors
    messages = [line for line in errors.splitlines() if line.startswith("error: ")]
    for message, package in zip(messages, needs.values(), strict=True):
        assert re.search(f"pip install .*({package})", message), message
    assert "--no-encoder to use its student" in messages[0]
