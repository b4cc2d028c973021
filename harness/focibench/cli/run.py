"""``focibench run``: a Hydra application, with a command line that is easier to type."""

import argparse
import sys
from importlib.resources import files
from pathlib import Path

import hydra
from omegaconf import DictConfig, OmegaConf

from focibench.cell import GROUPS
from focibench.errors import Refused
from focibench.planning.overrides import parse, quote_text

PACKAGED = Path(str(files("focibench_conf")))
#: Hydra's flags that show something instead of running.
SHOWING = {"-c", "--cfg", "-h", "--help", "--hydra-help", "-i", "--info", "-sc", "--version"}


@hydra.main(config_path="pkg://focibench_conf", config_name="config", version_base="1.3")
def application(config: DictConfig) -> None:
    """Never reached: the configured mode sends every run through the sweeper."""
    raise Refused("focibench runs with hydra.mode=MULTIRUN only")


def main(_: argparse.ArgumentParser, arguments: list[str]) -> None:
    """Hand the arguments to Hydra, overrides first, since it allows no flag between them."""
    overrides = [quote_text(a) for a in arguments if _is_override(a, arguments)]
    flags = [a for a in arguments if not _is_override(a, arguments)]
    if SHOWING.intersection(flag.partition("=")[0] for flag in flags):
        flags = [flag for flag in flags if flag not in ("-m", "--multirun")]
    else:
        overrides = [_as_sweep(line) for line in overrides]
    folder = use_config_dir(flags)
    OmegaConf.register_new_resolver("catalog", lambda: _catalog(folder), replace=True)
    sys.argv = ["focibench run", *overrides, *flags]
    application()


def use_config_dir(flags: list[str]) -> Path | None:
    """Make the modules in ``--config-dir`` and in the working folder importable."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config-dir", "-cd", type=Path)
    for flag in ("-c", "--cfg"):
        parser.add_argument(flag, nargs="?", dest="ignored")
    folder = parser.parse_known_args(flags)[0].config_dir
    sys.path.append(str(Path.cwd()))
    if folder is None:
        return None
    if not folder.is_dir():
        raise Refused(f"--config-dir {folder} is not a folder")
    for file in folder.glob("*/*.yaml"):
        if (PACKAGED / file.relative_to(folder)).exists():
            raise Refused(f"{file} has the name of a built-in option, which would win: rename it")
    sys.path.insert(0, str(folder.absolute()))
    return folder


def _is_override(argument: str, arguments: list[str]) -> bool:
    before = arguments[max(arguments.index(argument) - 1, 0)]
    return (
        "=" in argument and not argument.startswith("-") and before not in ("--config-dir", "-cd")
    )


def _as_sweep(line: str) -> str:
    """Make a single value a sweep of one.

    Hydra applies single values to the default options before the sweeper sees them, and would
    refuse ``confounder=pca,vae confounder.prior=laplace``.
    """
    override = parse([line])[0]
    if override.is_hydra_override() or override.is_sweep_override():
        return line
    if override.is_delete():
        raise Refused(f"{line}: settings cannot be deleted")
    key, _, value = line.partition("=")
    return f"{key}=choice({value or repr('')})"


def _catalog(folder: Path | None) -> str:
    """List each option with the comment on its first line."""
    lines = []
    for group in ("study", *GROUPS, "cluster"):
        lines.append(f"\n{group}=")
        found = [f for root in (PACKAGED, folder) if root for f in root.glob(f"{group}/*.yaml")]
        for file in sorted(found, key=lambda file: file.stem):
            first = file.read_text(encoding="utf-8").partition("\n")[0]
            lines.append(f"  {file.stem:24}{first[1:].strip() if first.startswith('#') else ''}")
    return "\n".join(lines)
