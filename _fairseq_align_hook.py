"""Make fairseq 0.12.2 import and run on today's Python, torch and numpy.

fairseq's commands import fairseq before they read ``--user-dir``, so these patches cannot wait for
the plugin. A .pth file calls `install` in every Python process; each patch then runs when the
module that needs it is imported, and never otherwise.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing typing would slow down every start of Python
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    Execute = Callable[[ModuleType], None]

PLUGIN = "fairseq_align"


def _hashable_configs(module: Any, execute: Execute) -> None:
    """Python 3.11 refuses unhashable dataclass defaults, which fairseq and hydra both use."""
    import dataclasses

    dataclass = dataclasses.dataclass

    def hashable_dataclass(cls: Any = None, /, **options: Any) -> Any:
        if cls is None:
            return lambda cls: hashable_dataclass(cls, **options)
        cls = dataclass(cls, **options)
        if cls.__hash__ is None and cls.__module__ == module.__name__:
            cls.__hash__ = object.__hash__
        return cls

    dataclasses.dataclass = hashable_dataclass
    try:
        execute(module)
    finally:
        dataclasses.dataclass = dataclass


def _find_module(module: Any, execute: Execute) -> None:
    """hydra finds its plugins with a method that Python 3.12 removed."""
    from importlib.machinery import FileFinder

    if not hasattr(FileFinder, "find_module"):
        setattr(FileFinder, "find_module", lambda self, name: self.find_spec(name).loader)  # noqa: B010
    execute(module)


def _printable_errors(module: Any, execute: Execute) -> None:
    """hydra reports an error through a keyword that Python 3.10 removed, and so hides it."""
    import traceback

    execute(module)
    module.print_exception = lambda etype, value, tb: traceback.print_exception(etype, value, tb)


def _typing_io(module: Any, execute: Execute) -> None:
    """antlr4, hydra's parser, imports ``typing.io``, which Python 3.13 removed."""
    import typing

    sys.modules.setdefault("typing.io", typing)
    execute(module)


def _stand_in(library: ModuleType, **changes: Any) -> ModuleType:
    """Give `library` with some names changed, so that no other module sees the changes."""
    module = type(sys)(library.__name__)
    vars(module).update(changes, __getattr__=lambda name: getattr(library, name))
    return module


def _old_numpy_names(module: Any, execute: Execute) -> None:
    """Masking and ``--num-batch-buckets`` use names that numpy has dropped."""
    from types import SimpleNamespace

    import numpy

    def percentile(values: Any, shares: Any, interpolation: Any) -> Any:
        return numpy.percentile(values, shares, method=interpolation)

    execute(module)
    module.np = _stand_in(numpy, int=int, compat=SimpleNamespace(long=int), percentile=percentile)


def _no_fast_path(module: Any, execute: Execute) -> None:
    """The encoder takes a fused path from torch 1.12 on, which crashes on padded batches.

    Its check of the version crashes too, on one such as ``2.8.0a0+git``.
    """
    execute(module)
    module.torch = _stand_in(module.torch, __version__="1.11.0")


def _no_torchscript(module: Any, execute: Execute) -> None:
    """A few helpers are compiled on import with ``torch.jit.script``, which torch has removed."""
    import torch

    names = vars(torch.jit)
    script = names.get("script")
    names["script"] = lambda function: function
    try:
        execute(module)
    finally:
        del names["script"]
        if script:
            names["script"] = script


def _usable_options(module: Any, execute: Execute) -> None:
    """These functions are already running when the plugin is imported, so it cannot wrap them."""
    execute(module)
    get_parser, parse = module.get_parser, module.parse_args_and_arch

    def parse_args_and_arch(parser: Any, input_args: Any = None, *more: Any, **options: Any) -> Any:
        parsed = parse(parser, input_args, *more, **options)
        if plugin := sys.modules.get(f"{PLUGIN}.patches.arguments"):
            args = parsed[0] if isinstance(parsed, tuple) else parsed
            plugin.correct(args, sys.argv[1:] if input_args is None else input_args)
        return parsed

    # fairseq-validate has no default task, and raises KeyError.
    module.get_parser = lambda desc, default_task=None: get_parser(
        desc, default_task or "translation"
    )
    module.parse_args_and_arch = parse_args_and_arch


def _loadable_checkpoints(module: Any, execute: Execute) -> None:
    """torch 2.6 unpickles only listed types. List the plain data that checkpoints hold."""
    from argparse import Namespace

    import numpy
    import torch
    from fairseq.logging import meters

    execute(module)
    allowed: list[Any] = [Namespace, numpy.ndarray, numpy.dtype]
    allowed += [type(numpy.dtype(name)) for name in ("int32", "int64", "float32", "float64")]
    for value in (numpy.zeros(1), numpy.float64(0)):
        rebuild: Any = value.__reduce__()[0]
        # numpy 1 and numpy 2 pickle the same functions under different names.
        allowed += [
            (rebuild, f"numpy.{core}.multiarray.{rebuild.__name__}") for core in ("core", "_core")
        ]
    # Up to fairseq 0.9, checkpoints held these counters, under an earlier module name.
    for meter in (meters.AverageMeter, meters.StopwatchMeter, meters.TimeMeter):
        allowed += [meter, (meter, f"fairseq.meters.{meter.__name__}")]
    torch.serialization.add_safe_globals(allowed)
    load = module.load_checkpoint_to_cpu

    def load_checkpoint_to_cpu(path: str, *args: Any, **kwargs: Any) -> Any:
        state = load(path, *args, **kwargs)
        if f"{PLUGIN}.patches" not in sys.modules and _is_plugin(state["cfg"].common.user_dir):
            module.logger.warning(
                f"{path} was trained with --user-dir {PLUGIN}; without it, links will be wrong"
            )
        return state

    module.load_checkpoint_to_cpu = load_checkpoint_to_cpu


def _is_plugin(user_dir: str | None) -> bool:
    return bool(user_dir) and os.path.basename(os.path.abspath(str(user_dir))) == PLUGIN


def _findable_plugin(module: Any, execute: Execute) -> None:
    """``--user-dir`` is only a path: it misses editable installs, and refuses a loaded package."""
    import importlib

    execute(module)
    import_by_path = module.import_user_module

    def import_user_module(args: Any) -> None:
        user_dir = getattr(args, "user_dir", None)
        if not _is_plugin(user_dir):
            import_by_path(args)
            return
        folder = os.path.abspath(str(user_dir))
        if PLUGIN not in sys.modules and os.path.isfile(os.path.join(folder, "__init__.py")):
            sys.path.insert(0, os.path.dirname(folder))
        importlib.import_module(f"{PLUGIN}.patches").install()

    module.import_user_module = import_user_module


_PATCHES = {
    "antlr4": _typing_io,
    "hydra.conf": _hashable_configs,
    "hydra._internal.utils": _printable_errors,
    "hydra.core.plugins": _find_module,
    "fairseq.dataclass.configs": _hashable_configs,
    "fairseq.models.transformer.transformer_config": _hashable_configs,
    "fairseq.data.data_utils": _old_numpy_names,
    "fairseq.data.language_pair_dataset": _old_numpy_names,
    "fairseq.modules.transformer_layer": _no_fast_path,
    "fairseq.models.transformer.transformer_encoder": _no_fast_path,
    "fairseq.models.model_utils": _no_torchscript,
    "fairseq.options": _usable_options,
    "fairseq.checkpoint_utils": _loadable_checkpoints,
    "fairseq.utils": _findable_plugin,
}


class _PatchingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        _PATCHES[module.__name__](module, self._loader.exec_module)


class _PatchingFinder:
    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # pytest puts a finder in front, which would load hydra unpatched.
        if sys.meta_path[0] is not cls:
            sys.meta_path[:] = [cls, *(finder for finder in sys.meta_path if finder is not cls)]
        if name in _PATCHES:
            for finder in sys.meta_path[1:]:
                spec: Any = hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
                if spec:
                    spec.loader = _PatchingLoader(spec.loader)
                    return spec
        return None


def install() -> None:
    """Watch for the modules that need a patch. A second call changes nothing."""
    if _PatchingFinder not in sys.meta_path:
        sys.meta_path.insert(0, _PatchingFinder)
