"""Package metadata, and the .pth file that loads the start-up hook.

packaging/lite/setup.py calls `declare` too, so both distributions are described here.
"""

import os
from pathlib import Path
from runpy import run_path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py
from setuptools.command.editable_wheel import editable_wheel
from wheel.wheelfile import WheelFile

ROOT = Path(__file__).resolve().parent

# Each of these has wheels for Linux, macOS and Windows, and none of them needs torch.
REQUIREMENTS = [
    "babel",
    "conllu>=4.5",
    "filelock",
    "icu4py>=1.1",
    "loky>=3.5",
    "lxml>=5",
    "msgspec>=0.18",
    "numba>=0.61,<0.69",  # up to the newest tested, because we use its internals
    "numpy",
    "regex",
    "sentencepiece>=0.2.3",
    "stopwordsiso>=0.7",
    "subword-nmt",
    "tqdm",
    "webencodings>=0.5",
    "xopen>=2.0",
]

TORCH = "torch>=2.6,<2.17"  # up to the newest that `make test-wheel` has passed with
EFLOMAL, SIL_THOT = "eflomal>=2.0", "sil-thot>=3.5"
EXTRAS = {
    # fairseq asks for torchaudio, whose releases after 2.11.0 would replace the user's torch.
    "networks": ["fairseq==0.12.2", "sacrebleu>=2.0", TORCH, "torchaudio<=2.11.0"],
    "encoder": ["huggingface_hub>=2.8", "peft>=0.14", "safetensors>=0.8", TORCH, "transformers>=5"],
    "export": ["ctranslate2>=4.5"],
    "plots": ["matplotlib>=3.6"],
    "eflomal": [EFLOMAL],
    "ibm4": [SIL_THOT],
}
EXTRAS["all"] = [
    *(each for name in ("networks", "encoder", "export", "plots") for each in EXTRAS[name]),
    # eflomal needs a compiler with OpenMP, and sil-thot has no wheel for Linux on Arm.
    f"{EFLOMAL}; sys_platform == 'linux'",
    f"{SIL_THOT}; sys_platform != 'linux' or platform_machine == 'x86_64'",
]
EXTRAS["dev"] = [
    *EXTRAS["all"],
    "datasets",
    "hypothesis",
    "import-linter",
    "mypy",
    "psutil",
    "pytest",
    "pytest-xdist>=3.8",
    "ray[data]>=2.61",
    "ruff",
    "sacremoses",
    "selenium",
    "setuptools>=64",
    "types-regex",
    "types-tqdm",
    "wheel",
]

# Python reads .pth files in name order, and an editable install's "__editable__" must come first.
PTH_NAME = "fairseq_align_hook.pth"
# If an editable clone has moved, the module is gone, and Python would report that at every start.
_PTH_CODE = (
    "try: import _fairseq_align_hook as h\nexcept ModuleNotFoundError: pass\nelse: h.install()"
)
PTH_TEXT = f"import sys; exec({_PTH_CODE!r}, {{}})\n"  # only lines that begin with "import" run


class BuildWithHook(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            Path(self.build_lib, PTH_NAME).write_text(PTH_TEXT)


class EditableWithHook(editable_wheel):
    """Editable builds take no files from build_py, so add the .pth to the finished wheel."""

    def run(self) -> None:
        super().run()
        (built,) = Path(self.dist_dir).glob("fairseq_align*.whl")
        with WheelFile(built) as wheel:
            files = {n: wheel.read(n) for n in wheel.namelist() if n != wheel.record_path}
        with WheelFile(built, "w") as wheel:
            for name, content in {PTH_NAME: PTH_TEXT, **files}.items():
                wheel.writestr(name, content)


def declare(name: str, description: str, extras: list[str]) -> None:
    """Declare a distribution of this source that always requires the libraries of `extras`."""
    setup(
        name=name,
        version=run_path(str(ROOT / "fairseq_align/runtime/version.py"))["version"](),
        description=description,
        long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
        long_description_content_type="text/markdown",
        python_requires=">=3.10",
        package_dir={"": os.path.relpath(ROOT)},
        packages=find_packages(ROOT, include=["fairseq_align", "fairseq_align.*"]),
        py_modules=["_fairseq_align_hook"],
        package_data={
            "": ["py.typed", "*.json", "*.npz", "han_readings.*", "*.html", "*.css", "script/*.js"]
        },
        install_requires=[*REQUIREMENTS, *(each for extra in extras for each in EXTRAS[extra])],
        extras_require=EXTRAS,
        entry_points={"console_scripts": ["fairseq-align = fairseq_align.cli.main:main"]},
        cmdclass={"build_py": BuildWithHook, "editable_wheel": EditableWithHook},
        options={"egg_info": {"egg_base": "."}},  # beside the setup.py that is being built
    )


if __name__ == "__main__":
    declare(
        "fairseq-align",
        "Word alignment, and a fairseq plugin whose models translate and align",
        extras=["networks"],
    )
