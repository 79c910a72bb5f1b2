"""Package metadata, and the .pth file that loads the start-up hook."""

from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py
from setuptools.command.editable_wheel import editable_wheel
from wheel.wheelfile import WheelFile

# Python reads .pth files in name order, and an editable install's "__editable__" must come first.
PTH_NAME = "fairseq_align_hook.pth"
# The module is gone once an editable clone has moved, and Python would say so at every start.
_PTH_CODE = (
    "try: import _fairseq_align_hook as h\nexcept ModuleNotFoundError: pass\nelse: h.install()"
)
PTH_TEXT = f"import sys; exec({_PTH_CODE!r}, {{}})\n"  # it runs only a line that begins so

# eflomal needs a compiler with OpenMP. sil-thot has wheels for all but Linux on Arm.
EFLOMAL, SIL_THOT = "eflomal>=2.0", "sil-thot>=3.5"


class BuildWithHook(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            Path(self.build_lib, PTH_NAME).write_text(PTH_TEXT)


class EditableWithHook(editable_wheel):
    """Editable builds take no files from build_py, so add the .pth to the finished wheel."""

    def run(self) -> None:
        super().run()
        (built,) = Path(self.dist_dir).glob("fairseq_align-*.whl")
        with WheelFile(built) as wheel:
            files = {n: wheel.read(n) for n in wheel.namelist() if n != wheel.record_path}
        with WheelFile(built, "w") as wheel:
            for name, content in {PTH_NAME: PTH_TEXT, **files}.items():
                wheel.writestr(name, content)


setup(
    name="fairseq-align",
    version="0.1.0",
    description="Word alignment, and a fairseq plugin whose models translate and align",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.10",
    packages=find_packages(include=["fairseq_align", "fairseq_align.*"]),
    py_modules=["_fairseq_align_hook"],
    package_data={
        "fairseq_align": [
            "py.typed",
            "aligners/fitted.json",
            "aligners/encoder/labse.npz",
            "view/page.*",
            "view/script/*.js",
        ]
    },
    install_requires=[
        f"{EFLOMAL}; sys_platform == 'linux'",
        "babel",
        "conllu>=4.5",
        "fairseq==0.12.2",
        "filelock",
        "icu4py>=1.1",
        "loky>=3.5",
        "lxml>=5",
        "msgspec>=0.18",
        "numba>=0.61,<0.69",  # the newest tested: the HMM and its cache use internals
        "numpy",
        "polib>=1.2",
        "regex",
        "sacrebleu>=2.0",
        "sentencepiece>=0.2.3",
        f"{SIL_THOT}; sys_platform != 'linux' or platform_machine == 'x86_64'",
        "subword-nmt",
        "torch>=2.6,<2.17",  # up to the newest that scripts/check_wheel.sh has passed with
        # fairseq asks for it. Of its releases, only 2.11.0 would leave any torch as it is.
        "torchaudio<=2.11.0",
        "tqdm",
        "webencodings>=0.5",
        "xopen>=2.0",
    ],
    extras_require={
        "eflomal": [EFLOMAL],
        "ibm4": [SIL_THOT],
        "export": ["ctranslate2>=4.5"],
        "encoder": ["peft>=0.14", "transformers>=5"],
        "plots": ["matplotlib>=3.6"],
        "dev": [
            "ctranslate2>=4.5",
            "hypothesis",
            "import-linter",
            "matplotlib>=3.6",
            "mypy",
            "peft>=0.14",
            "pytest",
            "pytest-xdist",
            "ruff",
            "sacremoses",
            "selenium",
            "setuptools>=64",
            "transformers>=5",
            "types-regex",
            "types-tqdm",
            "wheel",
        ],
    },
    entry_points={"console_scripts": ["fairseq-align = fairseq_align.cli.main:main"]},
    cmdclass={"build_py": BuildWithHook, "editable_wheel": EditableWithHook},
)
