"""A cell is one point of a grid, in plain values that travel to workers and into the store."""

import hashlib
import inspect
import json
import sys
from dataclasses import dataclass, field
from functools import cache, partial
from pkgutil import resolve_name
from typing import Any

Settings = dict[str, Any]

#: The groups that a cell can have, in the order of the summary's columns.
GROUPS = ("task", "data", "magnitude", "confounder", "selector", "method")


@dataclass(frozen=True)
class Cell:
    """For each group that the task uses: the chosen option's name, and its resolved settings.

    Attributes:
        seed: The root seed.
        files: The content hash of each path among the settings.
        key: Covers everything that decides a row, except its replicate number.
        data_key: Equal for cells with the same X. Seeds derive from it, and it covers no code.
        fit_key: Set if the confounder is fitted ahead of the task, and stored.
        device: The kind of device for that fit.
        n_parts: The number of pieces that a replicate can be split into, or 0.
    """

    names: dict[str, str]
    settings: dict[str, Settings]
    seed: int
    files: dict[str, str] = field(default_factory=dict)
    key: str = ""
    data_key: str = ""
    fit_key: str = ""
    device: str = "cpu"
    n_parts: int = 0

    def labels(self) -> dict[str, Any]:
        """Return the settings under their override keys, such as ``data.n``."""
        labels: dict[str, Any] = {}
        for group, name in self.names.items():
            labels |= {group: name, **flatten(self.settings[group], group)}
        return labels | {"seed": self.seed}

    def data_seed(self, replicate: int) -> int:
        """Return the seed of one replicate, from which all of its randomness derives."""
        return derive_seed(self.seed, self.data_key, replicate)

    def hook(self, name: str, default: Any = None) -> Any:
        """Return an optional name from the task's module."""
        function = locate(self.settings["task"]["_target_"])
        return getattr(sys.modules[function.__module__], name, default)


def flatten(settings: Settings, prefix: str) -> dict[str, Any]:
    """Return the user-facing settings under dotted keys. Lists become text."""
    flat: dict[str, Any] = {}
    for name, value in arguments(settings).items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}.{name}")
        else:
            as_text = isinstance(value, list)
            flat[f"{prefix}.{name}"] = (
                json.dumps(value, separators=(",", ":")) if as_text else value
            )
    return flat


def digest(*parts: Any) -> str:
    """Return a stable hash of plain values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def derive_seed(*parts: Any) -> int:
    """Return a 63-bit seed that depends on these values alone."""
    return int(digest(*parts), 16) >> 33


def is_path(name: str) -> bool:
    """Say whether a setting names an input file or folder."""
    return name == "path" or name.endswith("_path")


locate = cache(resolve_name)


def arguments(settings: Settings) -> Settings:
    """Return the settings without Hydra's own keys."""
    return {name: value for name, value in settings.items() if not name.startswith("_")}


@cache
def parameters(target: str) -> frozenset[str]:
    """Return the names of a target's parameters."""
    return frozenset(inspect.signature(locate(target)).parameters)


def build(settings: Settings, /, **offered: Any) -> Any:
    """Call ``_target_`` with the settings, and with those of ``offered`` that it names.

    This is Hydra's ``instantiate`` for resolved values: workers need no Hydra, and text that
    looks like an interpolation stays text.
    """
    target = settings["_target_"]
    values = {
        name: build(value, **offered) if isinstance(value, dict) and "_target_" in value else value
        for name, value in arguments(settings).items()
    }
    for name in offered.keys() & parameters(target):
        if values.get(name) is None:
            values[name] = offered[name]
    if not settings.get("_partial_"):
        return locate(target)(**values)
    inspect.signature(locate(target)).bind_partial(**values)
    return partial(locate(target), **values)
