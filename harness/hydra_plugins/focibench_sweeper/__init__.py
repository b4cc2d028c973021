"""A Hydra sweeper that hands the whole grid to focibench.

Hydra imports every plugin in every Hydra application, so this module imports little.
"""

import sys
from typing import Any

from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class FocibenchSweeper(Sweeper):
    """Plans all cells at once, so that they share one cluster and their common work."""

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self._config, self._loader = config, hydra_context.config_loader

    def sweep(self, arguments: list[str]) -> Any:
        from focibench.cli.main import exit_status
        from focibench.planning.request import read_request
        from focibench.sweep import run_sweep

        sys.exit(
            exit_status(lambda: run_sweep(read_request(arguments, self._config, self._loader)))
        )
