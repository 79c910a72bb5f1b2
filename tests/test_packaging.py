import shutil
import subprocess
import sys
import zipfile
from email import message_from_bytes
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement
from support.commands import cli
from support.paths import ROOT

from fairseq_align.cli.main import COMMANDS


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("wheel")
    source = tmp_path / "source"
    shutil.copytree(ROOT / "fairseq_align", source / "fairseq_align")
    for name in ("setup.py", "pyproject.toml", "README.md", "_fairseq_align_hook.py"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    (built,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(built) as archive:
        yield archive


def test_a_wheel_holds_the_hook_and_every_module(wheel):
    files = [
        path
        for kind in ("*.py", "*.json", "*.js", "page.*")
        for path in ROOT.glob(f"fairseq_align/**/{kind}")
        if path.suffix != ".pyc"
    ]
    modules = {str(path.relative_to(ROOT)) for path in files}
    hook = {"_fairseq_align_hook.py", "fairseq_align_hook.pth", "fairseq_align/py.typed"}
    assert modules | hook <= set(wheel.namelist())


@pytest.mark.parametrize("has_moved", [False, True])
def test_the_start_up_file_installs_the_hook_or_keeps_quiet(wheel, tmp_path, has_moved):
    for name in ["fairseq_align_hook.pth", "_fairseq_align_hook.py"][: 1 if has_moved else 2]:
        wheel.extract(name, tmp_path)
    code = f"import site, sys; site.addsitedir({str(tmp_path)!r}); print(sys.meta_path[0])"
    done = subprocess.run([sys.executable, "-IS", "-c", code], capture_output=True, text=True)
    assert not done.stderr and ("_fairseq_align_hook" in done.stdout) != has_moved


@pytest.mark.parametrize(
    ("system", "machine", "expected"),
    [
        ("linux", "x86_64", {"eflomal", "sil-thot"}),
        ("linux", "aarch64", {"eflomal"}),
        ("darwin", "arm64", {"sil-thot"}),
    ],
)
def test_other_aligners_are_required_only_where_they_install(wheel, system, machine, expected):
    (name,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
    wanted = map(Requirement, message_from_bytes(wheel.read(name)).get_all("Requires-Dist"))
    place = {"sys_platform": system, "platform_machine": machine, "extra": ""}
    names = {each.name for each in wanted if not each.marker or each.marker.evaluate(place)}
    assert names & {"eflomal", "sil-thot"} == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_refuses_an_unknown_flag(command):
    assert cli(command, "--help").out.startswith(f"usage: fairseq-align {command}")
    files = "a " * {"convert": 1, "export": 1, "project": 3, "probe": 4, "lexicon": 3}.get(
        command, 2
    )
    refused = cli(command, files, "--out b --no-such-flag")
    assert refused.refused("unrecognized arguments: --no-such-flag", status=2)


def test_the_command_says_its_version():
    assert cli("--version").lines == [version("fairseq-align")]
