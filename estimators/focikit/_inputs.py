"""Turn users' arrays, lists and tables into checked float64 arrays."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

MAX_LEVELS = 500


@dataclass(frozen=True)
class Variables:
    """Predictors as numbers. A category is a block of indicator columns that counts as one.

    ``values`` has shape (n, columns), and ``owner[c]`` is the variable that column c belongs to.
    ``nominal`` marks the variables that are categories. ``names`` is None for plain arrays.
    """

    values: np.ndarray
    owner: np.ndarray
    nominal: np.ndarray
    names: list[Any] | None

    def __len__(self) -> int:
        return len(self.nominal)

    def columns(self, variable: int) -> np.ndarray:
        """Return the positions in ``values`` of one variable's columns."""
        return np.arange(*np.searchsorted(self.owner, [variable, variable + 1]))


@dataclass(frozen=True)
class Response:
    """A response of shape (n,). If ``nominal``, the values are codes 0, 1, ... without order."""

    values: np.ndarray
    nominal: bool


def as_matrix(value: Any, name: str, n_rows: int | None = None) -> np.ndarray:
    """Return finite numbers of shape (n, columns); a vector becomes one column."""
    value = value if _is_pandas(value) else np.asarray(value)
    for column, dtype in enumerate(_dtypes(value)):
        if dtype.kind == "c":
            raise ValueError(f"Complex data not supported: {name} must be real")
        if dtype.kind in "mM":
            label = (_labels(value) or [0])[column]
            raise ValueError(f"{name} has times in column {label!r}: convert them to numbers")
    try:
        raw = value.to_numpy(np.float64, na_value=np.nan) if _is_pandas(value) else value
        matrix = np.asarray(raw, dtype=np.float64)
    except ValueError as error:
        raise ValueError(f"{name} must hold numbers only: {error}") from None
    if matrix.ndim not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions, not {matrix.ndim}")
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    _check_length(len(matrix), name, n_rows)
    check_finite(matrix, name, _labels(value))
    return matrix


def as_vector(value: Any, name: str, n_rows: int | None = None) -> np.ndarray:
    """Return finite numbers of shape (n,)."""
    matrix = as_matrix(value, name, n_rows)
    if matrix.shape[1] != 1:
        raise ValueError(f"{name} must be one column, not {matrix.shape[1]}")
    return matrix[:, 0]


def as_variables(value: Any, name: str, n_rows: int | None = None) -> Variables:
    """Return predictors; text and categorical columns of a pandas object become indicators."""
    if not has_categories(value):
        values = as_matrix(value, name, n_rows)
        p = values.shape[1]
        return Variables(values, np.arange(p), np.zeros(p, dtype=bool), _labels(value))
    _check_length(len(value), name, n_rows)
    columns = _series(value)
    nominal = np.array([_is_nominal(column) for column in columns])
    blocks = [
        _indicators(column, name) if is_nominal else as_matrix(column, name)
        for column, is_nominal in zip(columns, nominal, strict=True)
    ]
    owner = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    return Variables(np.hstack(blocks), owner, nominal, _labels(value))


def as_response(value: Any, name: str = "y", n_rows: int | None = None) -> Response:
    """Return a response that varies. Text and unordered categories are nominal."""
    if not _is_pandas(value) and np.asarray(value).dtype.kind in "USO":
        import pandas as pd

        value = pd.DataFrame(np.asarray(value))
    if has_categories(value) and len(columns := _series(value)) == 1:
        _check_length(len(value), name, n_rows)
        nominal = not getattr(columns[0].dtype, "ordered", False)
        values = _codes(columns[0], name, sort=not nominal).astype(np.float64)
    else:
        nominal, values = False, as_vector(value, name, n_rows)
    if len(values) < 2:
        raise ValueError(f"{name} has {len(values)} sample(s), but at least 2 rows are needed")
    if values.min() == values.max():
        raise ValueError(f"{name} is constant, so nothing can explain it")
    return Response(values, nominal)


def has_categories(value: Any) -> bool:
    """Say whether ``value`` is a pandas object with a text or categorical column."""
    if not _is_pandas(value):
        return False
    has_objects = any(dtype.kind in "OU" for dtype in _dtypes(value))
    return has_objects and any(map(_is_nominal, _series(value)))


def numeric_columns(X: Any) -> np.ndarray:
    """Return the columns of X that are numbers, from which confounders are estimated."""
    variables = as_variables(X, "X")
    if variables.nominal.all():
        raise ValueError("X has no numeric column to estimate confounders from")
    numeric = ~variables.nominal[variables.owner]
    return variables.values if numeric.all() else variables.values[:, numeric]


def check_finite(matrix: np.ndarray, name: str, labels: Any = None) -> None:
    """Raise, naming the column and row, if ``matrix`` holds NaN or infinity."""
    finite = np.isfinite(matrix)
    if not finite.all():
        row, column = np.unravel_index(finite.argmin(), matrix.shape)
        what = "NaN" if np.isnan(matrix[row, column]) else "infinity"
        label = int(column) if labels is None else labels[column]
        raise ValueError(f"{name} contains {what} in column {label!r}, row {row}")


def _check_length(length: int, name: str, n_rows: int | None) -> None:
    if n_rows is not None and length != n_rows:
        raise ValueError(
            f"{name} has {length} rows where {n_rows} are expected: "
            "the inputs have inconsistent numbers of samples"
        )


def _is_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Series | pandas.DataFrame)


def _dtypes(value: Any) -> list[Any]:
    return list(value.dtypes) if hasattr(value, "columns") else [value.dtype]


def _series(value: Any) -> list[Any]:
    return [value] if value.ndim == 1 else [column for _, column in value.items()]


def _labels(value: Any) -> list[Any] | None:
    if not _is_pandas(value):
        return None
    return [0 if value.name is None else value.name] if value.ndim == 1 else list(value.columns)


def _is_nominal(column: Any) -> bool:
    from pandas.api.types import infer_dtype

    return infer_dtype(column) in ("string", "categorical", "mixed", "mixed-integer")


def _codes(column: Any, name: str, sort: bool = False) -> np.ndarray:
    codes = column.factorize(sort=sort)[0]
    check_finite(np.where(codes < 0, np.nan, 0.0)[:, None], name, _labels(column))
    return codes


def _indicators(column: Any, name: str) -> np.ndarray:
    codes = _codes(column, name)
    levels = codes.max() + 1
    if levels > MAX_LEVELS:
        raise ValueError(
            f"{name} has {levels} categories in column {column.name!r}, and the limit is "
            f"{MAX_LEVELS}: merge the rare ones, or drop the column if it is an identifier"
        )
    return (codes[:, None] == np.arange(levels)).astype(np.float64)
