"""Make fairseq 0.12.2 import and run on current versions of Python, torch and numpy.

fairseq's commands import fairseq before they read ``--user-dir``, so these patches cannot wait for
the plugin. A .pth file calls `install` in every Python process. Each patch runs only when the
module that needs it is imported. It receives that module, and a function that executes it.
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
STOCK_VARIABLE = "FAIRSEQ_ALIGN_STOCK"  # set it to 1 to run our checkpoints without the plugin


def _hashable_configs(module: Any, execute: Execute) -> None:
    """Make config classes hashable, since Python 3.11 refuses unhashable dataclass defaults."""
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
    """Restore ``FileFinder.find_module``, which hydra calls and Python 3.12 removed."""
    from importlib.machinery import FileFinder

    if not hasattr(FileFinder, "find_module"):
        setattr(FileFinder, "find_module", lambda self, name: self.find_spec(name).loader)  # noqa: B010
    execute(module)


def _printable_errors(module: Any, execute: Execute) -> None:
    """Let hydra print errors. It passes `traceback` a keyword that Python 3.10 removed."""
    import traceback

    execute(module)
    module.print_exception = lambda etype, value, tb: traceback.print_exception(etype, value, tb)


def _typing_io(module: Any, execute: Execute) -> None:
    """Restore ``typing.io``, which hydra's parser antlr4 imports and Python 3.13 removed."""
    import typing

    sys.modules.setdefault("typing.io", typing)
    execute(module)


def _with_replacements(library: ModuleType, **changes: Any) -> ModuleType:
    """Return a view of `library` with some names replaced. The library itself is not changed."""
    module = type(sys)(library.__name__)
    vars(module).update(changes, __getattr__=lambda name: getattr(library, name))
    return module


def _old_numpy_names(module: Any, execute: Execute) -> None:
    """Restore the removed numpy names that masking and ``--num-batch-buckets`` use."""
    from types import SimpleNamespace

    import numpy

    def percentile(values: Any, shares: Any, interpolation: Any) -> Any:
        return numpy.percentile(values, shares, method=interpolation)

    execute(module)
    module.np = _with_replacements(
        numpy, int=int, compat=SimpleNamespace(long=int), percentile=percentile
    )


def _no_fast_path(module: Any, execute: Execute) -> None:
    """Turn off the encoder's fused code for torch 1.12 and later by reporting an older version.

    That code crashes on padded batches. Its version check also crashes, on versions such as
    ``2.8.0a0+git``.
    """
    execute(module)
    module.torch = _with_replacements(module.torch, __version__="1.11.0")


def _no_torchscript(module: Any, execute: Execute) -> None:
    """Skip the calls of ``torch.jit.script`` during import, since newer torch has removed it."""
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
    """Wrap the parser's functions, which are already running when the plugin is imported."""
    from argparse import ArgumentParser

    execute(module)
    get_parser, parse = module.get_parser, module.parse_args_and_arch

    def parse_args_and_arch(parser: Any, input_args: Any = None, *more: Any, **options: Any) -> Any:
        given = sys.argv[1:] if input_args is None else input_args
        # fairseq-generate builds its task before it loads the checkpoint, so look at it now.
        path_parser = ArgumentParser(add_help=False, allow_abbrev=False)
        path_parser.add_argument("--path", nargs="?", default="", const="")
        _load_plugin_for(path_parser.parse_known_args(given)[0].path.split(os.pathsep))
        parsed = parse(parser, input_args, *more, **options)
        if plugin := sys.modules.get(f"{PLUGIN}.patches.arguments"):
            plugin.correct(parsed[0] if isinstance(parsed, tuple) else parsed, given)
        return parsed

    # fairseq-validate has no default task, and raises KeyError.
    module.get_parser = lambda desc, default_task=None: get_parser(
        desc, default_task or "translation"
    )
    module.parse_args_and_arch = parse_args_and_arch


def _loadable_checkpoints(module: Any, execute: Execute) -> None:
    """Allow the plain data types in checkpoints, and load the plugin for those that it trained.

    From version 2.6, torch unpickles only the types that are listed as safe.
    """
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
    load = module.load_model_ensemble_and_task

    def load_model_ensemble_and_task(filenames: Sequence[str], *args: Any, **kwargs: Any) -> Any:
        _load_plugin_for(filenames)
        return load(filenames, *args, **kwargs)

    module.load_model_ensemble_and_task = load_model_ensemble_and_task


def _load_plugin_for(checkpoints: Sequence[str]) -> None:
    """Load the plugin if it trained one of the checkpoints, whose links would otherwise be wrong.

    Only the installed package is imported, and never a folder that a checkpoint names.
    """
    from importlib import import_module

    if f"{PLUGIN}.patches.arguments" in sys.modules or os.environ.get(STOCK_VARIABLE) == "1":
        return
    if any(map(_was_trained_with_plugin, checkpoints)):
        import_module(f"{PLUGIN}.patches").install()


def _was_trained_with_plugin(checkpoint: str) -> bool:
    import torch

    try:
        # With mmap, the weights are not read.
        config = torch.load(checkpoint, "cpu", mmap=True, weights_only=True)["cfg"]
        options = getattr(config["model"], "__dict__", config["model"])  # hydra saves a dict
        return "alignment_readout" in options or _is_plugin(config["common"]["user_dir"])
    except Exception:  # an old or damaged file, which fairseq will load or report itself
        return False


def _cpu_only_training(module: Any, execute: Execute) -> None:
    """Hide the GPUs from a run with ``--cpu``.

    Parts of fairseq ignore that flag, and ask torch whether there is a GPU. They then clip
    gradients on the GPU, choose GPU kernels, or start one worker for each GPU.
    """
    import torch

    execute(module)
    stock_call_main = module.call_main

    def call_main(cfg: Any, *args: Any, **options: Any) -> None:
        if not cfg.common.cpu:
            stock_call_main(cfg, *args, **options)
            return
        _use_cpu_workers(cfg.distributed_training, torch.cuda.device_count())
        cuda = vars(torch.cuda)
        saved = {name: cuda[name] for name in ("is_available", "device_count")}
        cuda.update(is_available=lambda: False, device_count=lambda: 0)
        try:
            stock_call_main(cfg, *args, **options)
        finally:
            cuda.update(saved)

    module.call_main = call_main


def _use_cpu_workers(workers: Any, gpus: int) -> None:
    """Replace the defaults of distributed training that work only on GPUs."""
    workers.distributed_no_spawn = True  # fairseq would start one process for each GPU
    if workers.distributed_backend == "nccl":
        workers.distributed_backend = "gloo"
    has_peers = workers.distributed_init_method or workers.distributed_port > 0
    if workers.distributed_world_size == gpus and not has_peers:  # the default size
        workers.distributed_world_size = 1


def _is_plugin(user_dir: str | None) -> bool:
    return bool(user_dir) and os.path.basename(os.path.abspath(str(user_dir))) == PLUGIN


def _findable_plugin(module: Any, execute: Execute) -> None:
    """Import the plugin by its name when ``--user-dir`` names it.

    fairseq treats that option as a path, so it misses editable installs, and refuses a package that
    is already imported.
    """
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
    "fairseq.distributed.utils": _cpu_only_training,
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
    """Start watching for imports of the modules that need a patch. A second call does nothing."""
    if _PatchingFinder not in sys.meta_path:
        sys.meta_path.insert(0, _PatchingFinder)
