"""A self-contained page of tables and figures, and the same content as files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from tempfile import NamedTemporaryFile

import pandas as pd
from jinja2 import Environment, PackageLoader
from platformdirs import user_cache_path

from focibench_dashboards.charts import Figure
from focibench_dashboards.tables import FORMATS


@dataclass(frozen=True)
class Section:
    """A heading with a text, a table and figures, each optional."""

    title: str
    text: str = ""
    table: pd.DataFrame | None = None
    figures: list[Figure] = field(default_factory=list)
    is_open: bool = True


def to_html(title: str, sections: list[Section]) -> str:
    """Return the page. It loads nothing, and draws each figure when it comes into view."""
    environment = Environment(loader=PackageLoader("focibench_dashboards", "."), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template = environment.get_template("page.html")
    return template.render(
        title=title, sections=sections, formats=FORMATS, vega=_vega(), slug=_slug
    )


def to_files(sections: list[Section], figure_format: str) -> Iterator[tuple[str, bytes]]:
    """Yield names and contents: each table in every format, each figure as pdf, svg or png."""
    import vl_convert

    for number, section in enumerate(sections, start=1):
        if section.table is not None:
            for suffix, write in FORMATS.items():
                yield f"{number:02}-{_slug(section.title)}.{suffix}", write(section.table).encode()
        for k, figure in enumerate(section.figures, start=1):
            options = {"ppi": 300} if figure_format == "png" else {}
            content = getattr(vl_convert, f"vegalite_to_{figure_format}")(figure.spec, **options)
            name = f"{number:02}-{k:02}-{_slug(figure.title)}.{figure_format}"
            yield name, content.encode() if isinstance(content, str) else content


def _slug(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:80]


def _vega() -> str:
    """Return the plotting library's script. Bundling it takes two seconds, so it is kept."""
    path = user_cache_path("focibench") / f"vega-{metadata.version('vl-convert-python')}.js"
    with suppress(OSError):
        return path.read_text(encoding="utf-8")
    import vl_convert

    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub lacks a default
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(script.encode())
        Path(draft.name).replace(path)
    return script
