"""What code decides a row: source hashes for ours and the user's, versions for libraries."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from focibench.cell import digest

PRODUCT = ("focibench", "focikit")
#: These decide results through other libraries too, so every row records them.
NUMERICAL = ("numba", "numpy", "scikit-learn", "scipy")


@dataclass(frozen=True)
class Fingerprint:
    """``sources`` maps modules to hashes, and ``versions`` maps distributions to versions."""

    sources: dict[str, str]
    versions: dict[str, str]

    @cached_property
    def digest(self) -> str:
        """One hash of it all. The product counts by its source, so a release can reuse rows."""
        return digest(self.sources, self.versions | {"focibench": None})


def targets_in(settings: Any) -> Iterator[str]:
    """Yield every ``_target_`` in nested settings."""
    if isinstance(settings, dict):
        if "_target_" in settings:
            yield settings["_target_"]
        for value in settings.values():
            yield from targets_in(value)


@cache
def fingerprint(targets: frozenset[str]) -> Fingerprint:
    """Follow the import statements from each target's module, those inside functions included."""
    sources, distributions = {}, {"focibench", *NUMERICAL}
    pending = [name for target in targets for name in _modules_for(*target.rsplit(".", 1))]
    seen: set[str] = set()
    while pending:
        module = pending.pop()
        if module in seen:
            continue
        seen.add(module)
        if owners := _released_owners(module.partition(".")[0]):
            distributions.update(owners)
        elif path := source_path(module):
            sources[module] = _hash_module(path)
            pending += _imports(module)
    return Fingerprint(dict(sorted(sources.items())), versions_of(distributions))


def mismatch(code: Fingerprint, with_users: bool = False) -> str | None:
    """Say how this process's libraries, product and perhaps user modules differ from ``code``."""
    for name, version in versions_of(code.versions).items():
        if version != code.versions[name]:
            return f"has {name} {version}, but the driver has {code.versions[name]}"
    for module, expected in code.sources.items():
        if with_users or module.partition(".")[0] in PRODUCT:
            path = source_path(module)
            if path is None or _hash_module(path) != expected:
                return f"has another version of {module} than the driver had at the start"
    return None


def versions_of(distributions: Iterable[str]) -> dict[str, str]:
    """Return installed versions, without build tags: torch's CPU and CUDA builds are one."""
    return {name: _version(name) for name in sorted(distributions)}


def hash_path(path: Path) -> str:
    """Hash a file's content, or the names and contents of the files in a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        listing = [(file.relative_to(path).as_posix(), hash_path(file)) for file in files]
        return hashlib.sha256(repr(listing).encode()).hexdigest()[:24]
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def _hash_module(path: Path) -> str:
    """Weights that a module keeps beside it, in an .npz file of its name, count as its code."""
    return "".join(hash_path(file) for file in (path, path.with_suffix(".npz")) if file.exists())


def source_path(module: str) -> Path | None:
    """Return a module's file, or None for the standard library and for what is not there."""
    if module.partition(".")[0] in sys.stdlib_module_names:
        return None
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.has_location and spec.origin else None


@cache
def _version(distribution: str) -> str:
    try:
        return metadata.version(distribution).partition("+")[0]
    except metadata.PackageNotFoundError:
        return "absent"


@cache
def _released_owners(package: str) -> list[str]:
    """Return the released distributions that provide a package. Their versions stand for it.

    A package installed from a folder or repository can change under one version, so it has none.
    """
    path = None if package in PRODUCT else source_path(package)
    if path is None:
        return []
    # Mapping packages to distributions reads every file list, so first try the package's name.
    named = "scikit-learn" if package == "sklearn" else package
    owners = [named] if _version(named) != "absent" else _providers().get(package, [])
    return [
        name
        for name in owners
        if path.is_relative_to(str((found := metadata.distribution(name)).locate_file("")))
        and found.read_text("INSTALLER")
        and not found.read_text("direct_url.json")
    ]


_providers = cache(metadata.packages_distributions)


@cache
def _imports(module: str) -> list[str]:
    path = source_path(module)
    if path is None or path.suffix != ".py":
        return []
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    found = [module.rpartition(".")[0]] if "." in module else []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            found += [name for alias in node.names for name in _modules_for(alias.name, "*")]
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            found += [name for alias in node.names for name in _modules_for(origin, alias.name)]
    return found


def _modules_for(origin: str, name: str) -> list[str]:
    """Return the modules that ``from origin import name`` can load."""
    if origin in PRODUCT:  # their public names load lazily
        homes = __import__(origin)._HOMES
        wanted = homes if name == "*" else homes.keys() & {name}
        return [origin, f"{origin}.{name}", *(f"{origin}.{homes[key]}" for key in wanted)]
    path = None if _released_owners(origin.partition(".")[0]) else source_path(origin)
    may_be_package = path is None or path.name == "__init__.py"
    return [origin, f"{origin}.{name}"] if may_be_package else [origin]
