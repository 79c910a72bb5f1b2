"""The two distributions, their requirements, and the errors that name a missing library."""

import ast
import re
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module, metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support.commands import cli
from support.paths import ROOT

from fairseq_align.cli.main import COMMANDS
from fairseq_align.errors import (
    OPTIONAL_MODULES,
    InputError,
    missing_library,
    naming_missing_libraries,
)


def build_wheel(folder, project):
    source = folder / "source"
    for name in ("fairseq_align", "packaging"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.py", "pyproject.toml", "README.md", "_fairseq_align_hook.py"):
        shutil.copy(ROOT / name, source)
    code = f"from setuptools.build_meta import build_wheel; build_wheel({str(folder)!r})"
    subprocess.run([sys.executable, "-c", code], cwd=source / project, check=True)
    (built,) = folder.glob("*.whl")
    return zipfile.ZipFile(built)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    with build_wheel(tmp_path_factory.mktemp("wheel"), ".") as archive:
        yield archive


@pytest.fixture(scope="module")
def lite_wheel(tmp_path_factory):
    with build_wheel(tmp_path_factory.mktemp("lite"), "packaging/lite") as archive:
        yield archive


def distribution(wheel):
    (found,) = metadata.distributions(path=[wheel.filename])
    return found


def required(wheel, extra="", system="linux", machine="x86_64"):
    place = {"sys_platform": system, "platform_machine": machine, "extra": extra}
    wanted = map(Requirement, distribution(wheel).requires)
    return {each.name for each in wanted if not each.marker or each.marker.evaluate(place)}


def test_both_wheels_hold_the_hook_and_every_file_of_the_package(wheel, lite_wheel):
    expected = {"_fairseq_align_hook.py", "fairseq_align_hook.pth"} | {
        path.relative_to(ROOT).as_posix()
        for path in ROOT.glob("fairseq_align/**/[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert any(name.endswith("labse.npz") for name in expected)
    for archive in (wheel, lite_wheel):
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("has_moved", [False, True])
def test_the_start_up_file_installs_the_hook_or_keeps_quiet(wheel, tmp_path, has_moved):
    for name in ["fairseq_align_hook.pth", "_fairseq_align_hook.py"][: 1 if has_moved else 2]:
        wheel.extract(name, tmp_path)
    code = f"import site, sys; site.addsitedir({str(tmp_path)!r}); print(sys.meta_path[0])"
    done = subprocess.run([sys.executable, "-IS", "-c", code], capture_output=True, text=True)
    assert not done.stderr and ("_fairseq_align_hook" in done.stdout) != has_moved


def test_the_light_distribution_with_networks_has_the_requirements_of_the_main_one(
    wheel, lite_wheel
):
    assert {"fairseq", "torch"} <= required(wheel) == required(lite_wheel, "networks")
    assert not required(lite_wheel) & {"fairseq", "torch", "eflomal", "sil-thot"}
    assert {"torch", "fairseq"} & required(lite_wheel, "encoder") == {"torch"}


@pytest.mark.parametrize(
    ("system", "machine", "expected"),
    [
        ("linux", "x86_64", {"eflomal", "sil-thot"}),
        ("linux", "aarch64", {"eflomal"}),
        ("darwin", "arm64", {"sil-thot"}),
    ],
)
def test_all_brings_other_aligners_only_where_they_install(wheel, system, machine, expected):
    assert not required(wheel, "", system, machine) & {"eflomal", "sil-thot"}
    assert required(wheel, "all", system, machine) & {"eflomal", "sil-thot"} == expected


def imported_libraries():
    for path in ROOT.glob("fairseq_align/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_each_imported_library_is_required_or_is_in_an_extra_that_make_install_brings(lite_wheel):
    ours = {"fairseq_align", "_fairseq_align_hook"}
    others = set(imported_libraries()) - sys.stdlib_module_names - ours - OPTIONAL_MODULES.keys()
    assert set(map(canonicalize_name, others)) <= required(lite_wheel) | {"llvmlite"}  # numba's
    extra = re.search(r"installed: EXTRA := (\w+)", (ROOT / "Makefile").read_text())[1]
    for package, its_extra in OPTIONAL_MODULES.values():
        assert package in required(lite_wheel, its_extra) & required(lite_wheel, extra)


@pytest.fixture
def lite(lite_wheel, tmp_path, monkeypatch):
    """The light distribution's metadata, as if it were installed."""
    lite_wheel.extractall(tmp_path, [n for n in lite_wheel.namelist() if ".dist-info/" in n])
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "executable", "/my env/python")
    return next(tmp_path.glob("*.dist-info"))


PIP = '"/my env/python" -m pip install'


@pytest.mark.parametrize(
    ("package", "line"),
    [
        ("fairseq", f'{PIP} "pip<24.1" && {PIP} "fairseq==0.12.2" .*"torchaudio<=2.11.0"'),
        ("torch", f'{PIP} "pip<24.1" && {PIP} "fairseq==0.12.2" .*"torch<.*'),
        ("transformers", f'{PIP} transformers .*"peft>=.*" "safetensors>=.*" "torch<[^ ]*"'),
        ("sil-thot", f"{PIP} sil-thot"),
        ("unknown", f"{PIP} unknown"),
    ],
)
def test_the_install_line_brings_the_whole_extra(lite, package, line):
    assert re.fullmatch(f"it needs {package}. Run: {line}", str(missing_library("it", package)))


def test_the_install_line_uses_uv_if_uv_installed_us(lite):
    (lite / "INSTALLER").write_text("uv")
    message = str(missing_library("it", "fairseq"))
    assert 'Run: uv pip install "fairseq==' in message and "pip<" not in message


@pytest.mark.parametrize(
    ("importer", "has", "lacks"),
    [("training.networks", "fairseq==", "peft"), ("aligners.encoder.states", "peft", "fairseq==")],
)
def test_missing_torch_names_the_extra_of_the_code_that_needs_it(
    lite, monkeypatch, importer, has, lacks
):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError) as raised, naming_missing_libraries():
        exec("import torch", {"__name__": f"fairseq_align.{importer}"})
    assert has in str(raised.value) and lacks not in str(raised.value)


@pytest.mark.parametrize("module", ["no_such_library", "safetensors.no_such_module"])
def test_other_failed_imports_are_not_blamed_on_the_install(module):
    pytest.importorskip("safetensors")
    with pytest.raises(ModuleNotFoundError), naming_missing_libraries():
        import_module(module)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_refuses_an_unknown_flag(command):
    assert cli(command, "--help").out.startswith(f"usage: fairseq-align {command}")
    counts = {
        "convert": 1,
        "export": 1,
        "align-sentences": 3,
        "project": 3,
        "lexicon": 3,
        "probe": 4,
    }
    files = "a " * counts.get(command, 2)
    refused = cli(command, files, "--out b --no-such-flag")
    assert refused.refused("unrecognized arguments: --no-such-flag", status=2)


def test_the_command_says_the_version_of_both_wheels(wheel, lite_wheel):
    for archive in (wheel, lite_wheel):
        assert cli("--version").lines == [distribution(archive).version]
