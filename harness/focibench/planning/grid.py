"""Expand overrides and studies into points: one choice of options and values each."""

import json
import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import (
    InterpolationToMissingValueError,
    MissingMandatoryValue,
    OmegaConfBaseException,
)

from focibench.cell import GROUPS, Cell, Settings, locate, parameters
from focibench.errors import Refused, one_line, suggest
from focibench.planning.options import Options, keys_of, like, with_values
from focibench.planning.overrides import MAX_CELLS, Axis, read_axes

#: Top-level settings that each grid has for itself. The others hold for the whole sweep.
PER_GRID = ("replicates", "seed", "label")

Grid = dict[str, Axis]

# ${call:module.function} lets an option compute a value in the driver, such as a download's path.
OmegaConf.register_new_resolver("call", lambda target: locate(target)(), replace=True)


class Missing(Refused):
    """A mandatory value, such as a data file, was not given."""


@dataclass(frozen=True)
class Point:
    """A cell before it is checked and keyed, with what the grid says about it."""

    cell: Cell
    replicates: int
    label: str | None


class Expander:
    """Expands grids over ``options``.

    Args:
        defaults: The default option of each group, and the top-level settings.
    """

    def __init__(self, options: Options, defaults: dict[str, Any]) -> None:
        self.options, self.defaults = options, defaults
        self.notices: list[str] = []

    def expand(self, overrides: Grid, studies: list[str]) -> list[Point]:
        """Return the points of the studies' grids, or of the default one, under ``overrides``."""
        saved = [grid for study in studies for grid in self._study_grids(study)] or [{}]
        grids = [grid | overrides for grid in saved]
        if sum(math.prod(len(a.values) for a in grid.values()) for grid in grids) > MAX_CELLS:
            raise Refused(f"the grid has more than {MAX_CELLS:,} cells: split the sweep")
        points: list[Point] = []
        skipped: list[Missing] = []
        for grid in grids:
            try:
                points += list(self._points(grid))
            except Missing as error:
                skipped.append(error)
        self._refuse_unknown(overrides, grids)
        if not points:
            raise skipped[0]
        self.notices += sorted({f"Skipped a grid of the study: {error}" for error in skipped})
        return points

    def _study_grids(self, study: str) -> list[Grid]:
        settings = self.options.get("study", study)
        if not settings.get("grids"):
            raise Refused(f"study/{study}.yaml needs 'grids', a list of lines of overrides")
        lines = [f"{settings.get('common', '')} {line}" for line in settings["grids"]]
        grids = [read_axes(shlex.split(line), self.options.loader) for line in lines]
        self._refuse_unknown({key: axis for grid in grids for key, axis in grid.items()}, grids)
        return grids

    def _refuse_unknown(self, overrides: Grid, grids: list[Grid]) -> None:
        known = set(PER_GRID)
        for grid in grids:
            for names in self._choices(grid):
                known |= {"magnitude", *names}
                known = known.union(*(keys_of(self.options.get(*n), n[0]) for n in names.items()))
        for key, axis in overrides.items():
            group = key.partition(".")[0]
            if key in known or (axis.adds and group in known.intersection(GROUPS)):
                continue
            if group in GROUPS and group not in known:
                raise Refused(f"{key} has no effect: no task of this sweep uses a {group}")
            similar = {k for k in known if k.startswith(f"{group}.") and "._" not in k}
            hint = suggest(key, similar or {*self.defaults, "study"})
            raise Refused(f"no option of this sweep has the setting {key}. {hint}")

    def _choices(self, grid: Grid) -> Iterator[dict[str, str]]:
        """Yield each combination of options, without the groups that it does not use."""
        for task, data in product(self._values(grid, "task"), self._values(grid, "data")):
            used = {"task", "data", *self._target("task", task, _groups_used)}
            if "magnitude" in self._target("data", data, parameters):
                used.add("magnitude")
            groups = [group for group in GROUPS[2:] if group in used]
            for chosen in product(*(self._values(grid, group) for group in groups)):
                if None in chosen:
                    raise Refused(f"task={task} needs a {groups[chosen.index(None)]}=...")
                yield {"task": task, "data": data} | dict(zip(groups, chosen, strict=True))

    def _target(self, group: str, name: str, read: Any) -> Any:
        target = self.options.get(group, name).get("_target_")
        try:
            locate(target)
        except Exception as error:
            raise Refused(f"{group}={name}: cannot import {target}: {one_line(error)}") from None
        return read(target)

    def _values(self, grid: Grid, key: str) -> list[Any]:
        return grid[key].values if key in grid else [self.defaults.get(key)]

    def _points(self, grid: Grid) -> Iterator[Point]:
        top = [[like(self.defaults[k], v) for v in self._values(grid, k)] for k in PER_GRID]
        for names in self._choices(grid):
            variants: list[list[Any]] = [
                self._variants(grid, group, name) for group, name in names.items()
            ]
            for *chosen, replicates, seed, label in product(*variants, *top):
                settings = self._resolve(dict(zip(names, chosen, strict=True)))
                yield Point(_without_null_confounder(names, settings, seed), replicates, label)

    def _variants(self, grid: Grid, group: str, name: str) -> list[Settings]:
        """Return an option's settings under each combination of the keys that it has."""
        settings = self.options.get(group, name)
        has = keys_of(settings, group)
        keys = [k for k, a in grid.items() if k in has or (a.adds and k.startswith(f"{group}."))]
        combinations = product(*(grid[key].values for key in keys))
        return [with_values(settings, dict(zip(keys, c, strict=True))) for c in combinations]

    def _resolve(self, settings: dict[str, Settings]) -> dict[str, Settings]:
        text = json.dumps(settings)
        if "${" not in text and "???" not in text:
            return settings
        config = OmegaConf.create({"data_dir": self.defaults["data_dir"], **settings})
        resolved: dict[str, Any] = {}
        try:
            for group in settings:
                resolved[group] = OmegaConf.to_container(
                    config[group], resolve=True, throw_on_missing=True
                )
        except InterpolationToMissingValueError as error:
            raise Missing(f"it needs data_dir=FOLDER for {error.full_key}") from None
        except MissingMandatoryValue as error:
            raise Missing(f"it needs {error.full_key}=...") from None
        except OmegaConfBaseException as error:
            raise Refused(
                f"{error.full_key}: {one_line(error).split('interpolation: ')[-1]}"
            ) from None
        return resolved


def _groups_used(target: str) -> Any:
    return Cell({}, {"task": {"_target_": target}}, 0).hook("USES", ())


def _without_null_confounder(
    names: dict[str, str], settings: dict[str, Settings], seed: int
) -> Cell:
    """Dimension 0 is ``confounder=none``, which has no other setting."""
    confounder = settings.get("confounder")
    if confounder is not None and (confounder.get("dim") == 0 or "_target_" not in confounder):
        names, settings = names | {"confounder": "none"}, settings | {"confounder": {"dim": 0}}
    return Cell(names, settings, seed)
