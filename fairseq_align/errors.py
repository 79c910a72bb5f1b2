"""Errors that a user can correct. Commands print them as one line, with no traceback."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from traceback import walk_tb


class InputError(ValueError):
    """The data is bad. The message names the file, the line, the cause and the remedy."""


class UsageError(InputError):
    """The options cannot work, whatever the data."""


# For each module that may be absent: the package to name, and the extra of setup.py that has it.
OPTIONAL_MODULES = {
    "ctranslate2": ("ctranslate2", "export"),
    "eflomal": ("eflomal", "eflomal"),
    "fairseq": ("fairseq", "networks"),
    "fairseq_cli": ("fairseq", "networks"),
    "huggingface_hub": ("transformers", "encoder"),
    "matplotlib": ("matplotlib", "plots"),
    "omegaconf": ("fairseq", "networks"),
    "peft": ("peft", "encoder"),
    "sacrebleu": ("sacrebleu", "networks"),
    "safetensors": ("safetensors", "encoder"),
    "thot": ("sil-thot", "ibm4"),
    "torch": ("torch", "networks"),
    "transformers": ("transformers", "encoder"),
}


def missing_library(feature: str, package: str) -> InputError:
    """Return the error that tells how to install `package`, with the rest of its extra."""
    extra = dict(OPTIONAL_MODULES.values()).get(package)
    return InputError(f"{feature} needs {package}. Run: {_install_line(package, extra)}")


@contextmanager
def naming_missing_libraries(feature: str = "this") -> Iterator[None]:
    """Turn the failed import of an optional library into the error that tells how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if module not in OPTIONAL_MODULES or find_spec(module):  # then the cause is another one
            raise
        importers = [
            frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)
        ]
        if module == "torch" and any("aligners.encoder" in name for name in importers):
            line = _install_line(module, "encoder")  # the encoder needs torch, but not fairseq
            raise InputError(f"an encoder needs torch. Run: {line}") from None
        raise missing_library(feature, OPTIONAL_MODULES[module][0]) from None


def _install_line(package: str, extra: str | None) -> str:
    """Return the shell command that adds `extra` to this installation.

    It lists the extra's libraries. It must not name our package, which is not on PyPI.
    """
    from importlib import metadata  # slow to import

    declared: list[str] = []
    installer = None
    for name in ("fairseq-align-lite", "fairseq-align"):
        with suppress(metadata.PackageNotFoundError):
            distribution = metadata.distribution(name)
            declared, installer = distribution.requires or [], distribution.read_text("INSTALLER")
            break
    wanted = [each.partition(";")[0].strip() for each in declared if each.endswith(f'"{extra}"')]
    # pip takes the newest release of a missing package, so that one needs no lower bound.
    wanted = [re.sub(rf"^({package})>=[\d.]+$", r"\1", each) for each in wanted] or [package]
    arguments = " ".join(map(_quoted, sorted(wanted, key=lambda each: each != package)))
    python = _quoted(sys.executable)
    if (installer or "").strip() == "uv":  # whose environments have no pip
        return f"uv pip install {arguments} --python {python}"
    if extra == "networks":  # later pips reject the metadata of omegaconf 2.0, which fairseq pins
        return f'{python} -m pip install "pip<24.1" && {python} -m pip install {arguments}'
    return f"{python} -m pip install {arguments}"


def _quoted(word: str) -> str:
    """Use double quotes, which the shells of Unix and Windows both understand."""
    return word if re.fullmatch(r"[\w./\\:-]+", word) else f'"{word}"'
