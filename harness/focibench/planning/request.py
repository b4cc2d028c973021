"""Read a command line's overrides into the sweep that they ask for."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from focibench.cell import GROUPS, Settings
from focibench.errors import Refused, one_line, suggest
from focibench.planning.grid import PER_GRID, Expander, Grid, Point
from focibench.planning.options import Options, keys_of, like, with_values
from focibench.planning.overrides import read_axes
from focikit._checks import check_choice, check_integer, check_number


@dataclass(frozen=True)
class Controls:
    """The top-level settings that hold for a whole sweep. config.yaml describes them."""

    output: Path
    dry_run: bool
    time_limit: float | None
    target_se: float | None
    target_metric: str
    max_replicates: int
    tracking: bool
    tracking_uri: str | None
    experiment: str

    def __post_init__(self) -> None:
        for name in ("dry_run", "tracking"):
            check_choice(name, getattr(self, name), (True, False))
        for name in ("time_limit", "target_se"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0, strict=True)
        check_integer("max_replicates", self.max_replicates, 100)


@dataclass(frozen=True)
class Request:
    """What to run, where, and under which name."""

    name: str
    points: list[Point]
    cluster: Settings
    controls: Controls
    notices: list[str]


def read_request(lines: list[str], config: DictConfig, config_loader: Any) -> Request:
    """Expand overrides over Hydra's composed defaults."""
    options, axes = Options(config_loader), read_axes(lines, config_loader)
    root: Any = OmegaConf.to_container(config)
    choices = root.pop("hydra")["runtime"]["choices"]
    defaults = root | {group: choices.get(group) for group in (*GROUPS, "cluster")}
    for key in (root.keys() - {*PER_GRID, *GROUPS, "study", "cluster"}) & axes.keys():
        defaults[key] = like(defaults[key], _single(axes, key))
    cluster = read_cluster(axes, options, defaults["cluster"])
    studies = [str(s) for s in axes.pop("study").values if s] if "study" in axes else []
    expander = Expander(options, defaults)
    points = expander.expand(axes, studies)
    name = "+".join(studies or dict.fromkeys(point.cell.names["data"] for point in points))
    return Request(name[:60], points, cluster, _controls(defaults), expander.notices)


def read_cluster(axes: Grid, options: Options, default: str) -> Settings:
    """Take the cluster's overrides out of ``axes``, and return its resolved settings."""
    name = _single(axes, "cluster") if "cluster" in axes else default
    settings = options.get("cluster", name)
    known = keys_of(settings, "cluster")
    keys = [key for key in axes if key.startswith("cluster.")]
    for key in keys:
        if key not in known and not axes[key].adds:
            raise Refused(f"cluster={name} has no setting {key}. {suggest(key, known)}")
    config = OmegaConf.create(
        {"cluster": with_values(settings, {k: _single(axes, k) for k in keys})}
    )
    try:
        resolved: Any = OmegaConf.to_container(config.cluster, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise Refused(f"cluster={name}: {one_line(error)}") from None
    return resolved


def _single(axes: Grid, key: str) -> Any:
    values = axes.pop(key).values
    if len(values) > 1:
        raise Refused(f"{key} holds for the whole sweep, so it takes one value")
    return values[0]


def _controls(settings: Settings) -> Controls:
    try:
        config = OmegaConf.create({f.name: settings[f.name] for f in fields(Controls)})
        values: Any = OmegaConf.to_container(config, resolve=True)
        output = Path(str(values["output"])).expanduser().absolute()
        return Controls(**values | {"output": output, "experiment": str(values["experiment"])})
    except (ValueError, OmegaConfBaseException) as error:
        raise Refused(one_line(error)) from None
