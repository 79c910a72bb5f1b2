"""Run commands, in this process where that is enough, since importing fairseq is slow."""

import io
import json
import os
import shlex
import subprocess
import sys
import sysconfig
from collections import defaultdict, namedtuple
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from unittest import mock

from fairseq_align.cli.main import main
from support import fork_server

TINY_NETWORK = (
    "--encoder-layers 2 --decoder-layers 2 --encoder-embed-dim 16 --encoder-ffn-embed-dim 16 "
    "--encoder-attention-heads 2 --decoder-attention-heads 2"
)
WITH_LINKS = "--load-alignments --criterion label_smoothed_cross_entropy_with_alignment"
TRAINING = "--optimizer adam --lr 1e-3 --max-tokens 2000 --num-workers 0 --log-format json"


class _Output(str):
    """What a command printed. A phrase's absence proves nothing if the command failed unnoticed."""

    unnoticed_failure = ""

    def __contains__(self, phrase):
        found = super().__contains__(phrase)
        assert found or not self.unnoticed_failure, self.unnoticed_failure
        return found


class Result(namedtuple("Result", "status out err")):
    def __new__(cls, status, out, err):
        out, err = _Output(out), _Output(err)
        if status:
            out.unnoticed_failure = err.unnoticed_failure = f"exit status {status}:\n{err}"
        return super().__new__(cls, status, out, err)

    @property
    def status(self):
        self.out.unnoticed_failure = self.err.unnoticed_failure = ""
        return self[0]

    @property
    def lines(self):
        assert self.status == 0, self.err
        return self.out.split("\n")[:-1]

    def refused(self, *phrases, status=1):
        """Check that the command ended with one message that has all of `phrases`."""
        message = self.err.strip().rpartition("\n")[2]
        assert self.status == status and "Traceback" not in self.err, self.err
        assert all(str(phrase) in message for phrase in phrases), message
        return True


def words(parts):
    """Strings are split as a shell would; paths stay whole."""
    return [w for p in parts for w in (shlex.split(p) if isinstance(p, str) else [str(p)])]


def _captured(function):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = function()
        except SystemExit as stop:
            status = stop.code
    return Result(status, out.buffer.getvalue().decode(), err.getvalue())


def cli(*parts):
    return _captured(lambda: main(words(parts)))


def program(name):
    return Path(sysconfig.get_path("scripts"), name)


def spawn(name, *parts, stdin="", fresh=False, **options):
    """Run a command in another process. With `fresh`, the fork server never runs it."""
    if fresh:
        options["env"] = {**options.get("env", os.environ), fork_server.VARIABLE: ""}
    done = subprocess.run(
        [program(name), *words(parts)], input=stdin, capture_output=True, text=True, **options
    )
    return Result(done.returncode, done.stdout, done.stderr)


def fairseq(command, *parts):
    """Run ``fairseq-COMMAND`` with the plugin, and return what it prints. Errors are raised."""
    module = import_module(f"fairseq_cli.{command}")
    vars(import_module("fairseq.checkpoint_utils").save_checkpoint).pop("best", None)
    arguments = [f"fairseq-{command}", *words(parts), "--user-dir", "fairseq_align"]
    with mock.patch.object(sys, "argv", arguments):
        result = _captured(module.cli_main)
    assert not result.status, result.err
    return result.out


def logged(text, key):
    records = [
        json.loads(line[line.index("{") :]) for line in text.splitlines() if f'"{key}"' in line
    ]
    return [float(record[key]) for record in records]


def printed(output):
    """``{sentence: {"S": [text], "H": [text, ...], "A": [...]}}`` from fairseq's output."""
    sentences = defaultdict(lambda: defaultdict(list))
    for line in output.split("\n"):
        if line[1:2] == "-" and "\t" in line:
            sentences[int(line[2:].partition("\t")[0])][line[0]].append(line.rpartition("\t")[2])
    return [sentences[number] for number in sorted(sentences)]
