import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version

import pytest
from support.commands import cli
from support.paths import ROOT

from fairseq_align.cli.main import COMMANDS


def test_a_wheel_holds_the_hook_and_every_module(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "fairseq_align", source / "fairseq_align")
    for name in ("setup.py", "pyproject.toml", "README.md", "_fairseq_align_hook.py"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    files = [*(ROOT / "fairseq_align").rglob("*.py"), *ROOT.glob("fairseq_align/view/page.*")]
    modules = {str(path.relative_to(ROOT)) for path in files}
    hook = {"_fairseq_align_hook.py", "fairseq_align_hook.pth", "fairseq_align/py.typed"}
    assert modules | hook <= set(zipfile.ZipFile(wheel).namelist())


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_refuses_bad_usage(command):
    assert cli(command, "--help").out.startswith(f"usage: fairseq-align {command}")
    assert cli(command, "--no-such-flag").status == 2


def test_the_command_says_its_version():
    assert cli("--version").lines == [version("fairseq-align")]
