"""Make fairseq parse its arguments several times as fast, in the tests.

When omegaconf 2.0 copies one setting, it copies the whole tree above it too, and then throws that
copy away. Here a copy keeps the parent of its original, as it does from omegaconf 2.1 on.
"""

from copy import copy, deepcopy

from omegaconf import DictConfig, ValueNode


def _copy_node(node, memo):
    new = object.__new__(type(node))
    for name, value in vars(node).items():
        if name == "_metadata":
            value = copy(value)
            value.flags, value.resolver_cache = copy(value.flags), copy(value.resolver_cache)
        elif name != "_parent":
            value = deepcopy(value, memo)
        vars(new)[name] = value
    if isinstance(new, DictConfig):
        new._re_parent()
    return new


def install():
    for kind in (DictConfig, *ValueNode.__subclasses__()):
        kind.__deepcopy__ = _copy_node
