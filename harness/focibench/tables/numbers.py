"""Tell numbers, dates and categories apart, however they are spelled."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from focibench.errors import Refused

#: Missing in any column. ``None`` and ``-`` can be categories, so they count among numbers only.
MISSING = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "?"]
_NO_NUMBER = (
    r"(?i)|n\.?/?a\.?|n\.?d\.?|nan|null|none|nil|missing|unknown|\\N|[-–—.?]+|#[A-Z/0]+[!?]?"
)
_DECORATION = r"[$€£¥%]|^'|(?<=\d)[\s'’](?=\d{3})|^(?:USD|EUR|GBP|CHF)|(?:USD|EUR|GBP|CHF)$"
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DAY = (
    rf"\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}|\d{{1,4}}\.?[- ]{_MONTH}[- ,]+\d{{2,4}}"
    rf"|{_MONTH} \d\d?\w*,? \d{{4}}"
)
_DATE = re.compile(
    rf"(?i)(?:[a-z]+,? )?(?:{_DAY})(?:[T ,]+\d\d?:\d\d.*)?|\d\d?:\d\d(?::[\d.]+)?(?: ?[ap]m)?"
)


def _pattern(mark: str) -> re.Pattern[str]:
    point, group = (r"\.", ",") if mark == "." else (",", r"\.")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    return re.compile(
        rf"[-+]?(?:(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?))"
    )


_NUMBER = {mark: _pattern(mark) for mark in ".,"}


def fold(text: object) -> str:
    """Return text without the differences of letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark of the cells that can be read in one way only, if most of those agree."""
    votes = {".": 0, ",": 0}
    for cell in map(_bare, cells):
        fits = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
        if len(fits) == 1:
            votes[fits[0]] += 1
    return max(votes, key=votes.__getitem__) if votes["."] != votes[","] else None


def interpret(column: pd.Series, mark: str | None, as_category: bool) -> tuple[pd.Series, bool]:
    """Return a column as floats or as text, and whether it holds dates.

    Args:
        mark: The file's decimal mark, if it is known.
    """
    kind = infer_dtype(column)
    if kind in ("datetime64", "datetime", "date", "time", "timedelta64", "timedelta", "period"):
        return column, True
    as_category = as_category or kind in ("categorical", "boolean")
    if is_numeric_dtype(column) and not as_category:
        return column.astype("float64"), False
    codes, values = column.astype(object).map(_hashable, na_action="ignore").factorize()
    texts = [str(value).strip() for value in values]
    if as_category:
        return _categories(column, codes, texts), False
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    present = counts * [not re.fullmatch(_NO_NUMBER, text) for text in texts]
    mark = mark or decimal_mark(texts)
    readings = {m: np.array([_number(value, m) for value in values]) for m in mark or ".,"}
    numbers = readings[mark or "."]
    # A column in the file's other style is numeric too, and is refused below.
    is_number = [any(p.fullmatch(_bare(text)) for p in _NUMBER.values()) for text in texts]
    if present @ is_number <= present.sum() / 2:
        is_date = present[:1000] @ [bool(_DATE.fullmatch(text)) for text in texts[:1000]]
        return _categories(column, codes, texts), is_date > present[:1000].sum() / 2
    for k in np.flatnonzero((present > 0) & (numbers != readings[mark or ","]))[:1]:
        where = f"column {column.name!r} has {texts[k]!r} in row {column.index[codes == k][0]}"
        if is_number[k]:
            raise Refused(
                f"{where}, whose decimal mark is unclear: set the decimal option to . or ,"
            )
        raise Refused(f"{where} among numbers: mend it, drop the column, or declare it categorical")
    return pd.Series(np.append(numbers, np.nan)[codes], column.index, name=column.name), False


def _hashable(value: object) -> object:
    return value if np.isscalar(value) else str(value)


def _categories(column: pd.Series, codes: np.ndarray, texts: list[str]) -> pd.Series:
    """Spellings that differ only as ``fold`` allows, or by a full stop, are one category."""
    keys = [fold(text).removesuffix(".") for text in texts]
    spelling = dict(zip(reversed(keys), reversed(texts), strict=True))
    levels = np.array([*(spelling[key] or None for key in keys), None], dtype=object)
    return pd.Series(levels[codes], column.index, dtype=object, name=column.name)


def _bare(text: str) -> str:
    text = (
        re.sub(_DECORATION, "", unicodedata.normalize("NFKC", text).strip())
        .strip()
        .replace("−", "-")
    )
    return re.sub(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", text)


def _number(value: object, mark: str) -> float:
    if isinstance(value, int | float):
        return value
    text = _bare(str(value))
    if not _NUMBER[mark].fullmatch(text):
        return np.nan
    number = float(text.replace("," if mark == "." else ".", "").replace(",", "."))
    return number / 100 if "%" in str(value) else number
