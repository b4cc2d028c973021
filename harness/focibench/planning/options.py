"""The options of Hydra's config groups, each composed once, and changes to their values."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

from hydra import initialize_config_module
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from focibench.cell import Settings
from focibench.errors import Refused, one_line, suggest


@contextmanager
def hydra_loader(config_dir: Path | None) -> Iterator[Any]:
    """Yield Hydra's config loader outside a Hydra application."""
    with initialize_config_module("focibench_conf", version_base="1.3"):
        loader: Any = GlobalHydra.instance().config_loader()
        if config_dir:
            path = loader.get_search_path()
            path.prepend(
                "command-line", f"file://{config_dir.absolute()}", SearchPathQuery("schema")
            )
            loader.repository.initialize_sources(path)
        yield loader


class Options:
    """Reads option files. Composing a whole config per cell would take 80 ms each."""

    def __init__(self, config_loader: Any) -> None:
        self.loader = config_loader
        self._composed: dict[tuple[str, str], Settings] = {}

    def get(self, group: str, name: Any) -> Settings:
        """Return an option's settings, with interpolations unresolved. Do not change them."""
        key = group, str(name)
        if key not in self._composed:
            self._composed[key] = self._compose(*key)
        return self._composed[key]

    def _compose(self, group: str, name: str) -> Settings:
        if name not in (known := self.loader.get_group_options(group)):
            raise Refused(f"there is no {group}={name}. {suggest(name, known)}")
        try:
            loaded = self.loader.repository.load_config(f"{group}/{name}")
            config = loaded.config
            if loaded.defaults_list:
                config = self.loader.load_configuration(f"{group}/{name}", [], RunMode.RUN)[group]
        except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
            detail = " ".join(str(error).split()) if isinstance(error, YAMLError) else error
            raise Refused(
                f"cannot read {group}/{name}.yaml: {one_line(Exception(detail))}"
            ) from None
        settings: Any = OmegaConf.to_container(config)
        return settings


def keys_of(settings: Settings, prefix: str) -> set[str]:
    """Return every dotted key that an override could set."""
    keys = set()
    for name, value in settings.items():
        keys.add(f"{prefix}.{name}")
        if isinstance(value, dict):
            keys |= keys_of(value, f"{prefix}.{name}")
    return keys


def with_values(settings: Settings, values: dict[str, Any]) -> Settings:
    """Return a copy with dotted keys set. Each key's first part, the group, is ignored."""
    result = deepcopy(settings)
    for key, value in values.items():
        *parents, name = key.split(".")[1:]
        node = result
        for parent in parents:
            if not isinstance(node.get(parent), dict):
                node[parent] = {}
            node = node[parent]
        node[name] = like(node.get(name), value)
    return result


def like(default: Any, value: Any) -> Any:
    """Give a number its default's type, so that 1 and 1.0, or 1e4 and 10000, are one cell."""
    if type(default) is float and type(value) is int:
        return float(value)
    if type(default) is int and type(value) is float and value.is_integer():
        return int(value)
    return value
