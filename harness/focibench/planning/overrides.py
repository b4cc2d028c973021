"""Hydra's override grammar, read into axes of plain values."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from focibench.cell import is_path
from focibench.errors import Refused, one_line

MAX_CELLS = 50_000
#: Settings whose value is one piece of text, whatever characters it holds.
TEXT = {"output", "data_dir", "experiment", "tracking_uri", "target", "address"}
TEXT |= {"tls_ca_file", "tls_cert", "tls_key"}


@dataclass(frozen=True)
class Axis:
    """The values of one key. ``adds`` is Hydra's ``+``: the key need not exist yet."""

    values: list[Any]
    adds: bool = False


def parse(lines: Iterable[str], config_loader: Any = None) -> list[Override]:
    """Parse overrides, with a short message for one that is malformed."""
    parser, parsed = OverridesParser.create(config_loader), []
    for line in lines:
        try:
            parsed.append(parser.parse_overrides([line])[0])
        except HydraException as error:
            raise Refused(f"cannot read {line!r} as key=value: {one_line(error)}") from None
    return parsed


def quote_text(override: str) -> str:
    """Quote paths and names for Hydra's grammar. Several existing paths are a sweep."""
    key, _, value = override.partition("=")
    name = key.rpartition(".")[2].lstrip("+")
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    if not (is_path(name) or name in TEXT) or is_quoted or value == "null":
        return override
    parts = value.split(",")
    if not is_path(name) or not all(part and Path(part).exists() for part in parts):
        parts = [value]
    escaped = (part.replace("${", "\\${") for part in parts)
    return f"{key}={','.join(QuotedString(part, Quote.single).with_quotes() for part in escaped)}"


def read_axes(lines: Iterable[str], config_loader: Any) -> dict[str, Axis]:
    """Return the axis of each key. A later override replaces an earlier one."""
    axes = {}
    for override in parse(lines, config_loader):
        key = override.get_key_element().lstrip("+")
        if override.is_delete() or override.is_interval_sweep():
            raise Refused(f"{override.input_line}: give a value, a list of values or a range")
        raw = override.sweep_iterator() if override.is_sweep_override() else [override.value()]
        values = [_plain(value) for value in islice(raw, MAX_CELLS + 1)]
        if not values:
            raise Refused(f"{override.input_line} has no values")
        axes[key] = Axis(values, override.is_add() or override.is_force_add())
    return axes


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value
