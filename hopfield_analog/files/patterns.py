"""A memory's patterns from rows, drawings, tables, arrays and images, or drawn at random."""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from hopfield_analog import limits
from hopfield_analog.errors import InputError, KeyedError, quoted
from hopfield_analog.files.arrays import index_key, read_array
from hopfield_analog.files.drawings import holds_drawings, read_drawing, split_drawings
from hopfield_analog.files.fields import Context, Count, Kind, check_neurons
from hopfield_analog.files.images import IMAGE_SUFFIXES, read_image
from hopfield_analog.files.reading import read_text
from hopfield_analog.files.section import Section
from hopfield_analog.files.tables import read_table
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.randomness import random_stream

MOST_PATTERNS = 5_000
MOST_BITS = 100_000_000  # patterns x neurons

_FILE_NAME = re.compile(r"[^\n]+\.[A-Za-z]{3,4}(?<![xX]{3})")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat")
_PATTERN_SCHEMA = {"type": ["string", "number", "array"]}


@dataclass(frozen=True, eq=False)
class PatternSet:
    pictures: Array  # (P, rows, columns) of ±1; a plain pattern is one row
    names: tuple[str, ...] = ()
    """One for each pattern, or none."""
    may_be_stacked: bool = False
    """Whether the rows stand in equal blocks, each of which may be meant as one picture."""


class Grid(Kind):
    """A number of neurons, or `[rows, columns]`."""

    def read(self, value: Any, context: Context) -> tuple[int, int]:
        sides = re.split(r"\s*[x×]\s*", value) if isinstance(value, str) else value
        sides = list(sides) if isinstance(sides, list | tuple | np.ndarray) else [sides]
        if len(sides) not in (1, 2):
            raise InputError("give [rows, columns], as in [10, 10]")
        rows, columns = (Count(1, limits.NEURONS).read(side, context) for side in [1, *sides][-2:])
        check_neurons(rows * columns)
        return rows, columns

    def schema(self) -> dict[str, Any]:
        return {"type": ["integer", "string", "array"]}


class RandomPatterns(Section):
    random: Annotated[int, Count(1, MOST_PATTERNS)]
    size: Annotated[Any, Grid()]
    seed: Annotated[int | None, Count()] = None

    def draw(self, spec_seed: int) -> PatternSet:
        shape = (self.random, *self.size)
        _check_size(shape)
        random = random_stream(spec_seed if self.seed is None else self.seed, "patterns")
        return PatternSet(random_patterns(random, shape))


class Patterns(Kind):
    """The `patterns` key."""

    def read(self, value: Any, context: Context) -> PatternSet:
        if isinstance(value, Mapping):
            if any(str(key).casefold() == "random" for key in value):
                return RandomPatterns.model_validate(value, context=context).draw(0)
            names = [str(name) for name in value]
            return _from_entries(list(value.values()), context, names, keys=names)
        if is_file_name(value):
            return _from_file(value, context)
        if isinstance(value, str):
            return _from_drawings(value, context)
        if not isinstance(value, list | tuple):
            return _from_array(value)
        if value and all(map(_is_one_value, value)):
            return PatternSet(read_pattern(value, context)[None])
        return _from_entries(value, context)

    def schema(self) -> dict[str, Any]:
        named = {"type": "object", "additionalProperties": _PATTERN_SCHEMA}
        return {"anyOf": [{"type": "string"}, {"type": "array", "items": _PATTERN_SCHEMA}, named]}


def random_patterns(random: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Fair ±1 bits. Asking for more patterns leaves the first ones as they were."""
    return np.where(random.random(shape) < 0.5, 1.0, -1.0)


def is_file_name(value: object) -> bool:
    return isinstance(value, Path) or (isinstance(value, str) and bool(_FILE_NAME.fullmatch(value)))


def read_pattern(value: Any, context: Context, unknowns: bool = False) -> Array:
    """One pattern as (rows, columns) of ±1. With `unknowns`, a `?` or NaN becomes 0."""
    if is_file_name(value):
        path = context.locate(value)
        return _file_pattern(path, unknowns)
    if isinstance(value, list | tuple):
        value = _from_lists(value)
    return _one_picture(read_drawing(value) if isinstance(value, str) else value, unknowns)


def _one_picture(values: Any, unknowns: bool) -> Array:
    array = _numbers(values)
    if array.ndim not in (1, 2):
        raise InputError(f"this has {array.ndim} dimensions; one pattern is a row or a picture")
    check_neurons(array.size)
    bits = np.atleast_2d(_bits(array, unknowns))
    return bits.T if bits.shape[1] == 1 else bits


def _from_lists(items: Sequence[Any]) -> Any:
    """Numbers as an array; anything else as the text of a drawing."""
    if len(items) == 0 or any(item is None for item in items):
        raise InputError("something is empty here; a row that starts with # needs quotes, or a `|` block")
    if all(map(_is_one_value, items)):
        is_text = any(isinstance(item, str) for item in items)
        return _row_of_text(items) if is_text else np.array(items)
    if all(isinstance(item, str) for item in items):
        return "\n".join(items)
    rows = [_from_lists(item) if isinstance(item, list | tuple) else item for item in items]
    rows = [read_drawing(row).ravel() if isinstance(row, str) else row for row in rows]
    for index, row in enumerate(rows):
        if np.ndim(row) != 1 or len(row) != len(rows[0]):
            raise KeyedError(index_key((index,)), "the rows of a picture must be lists of equal length")
    return np.array(rows)


def _row_of_text(items: Sequence[Any]) -> Any:
    try:
        return np.array([np.nan if item == "?" else float(str(item).replace("−", "-")) for item in items])
    except ValueError:
        return "".join(map(str, items))


def _is_one_value(item: object) -> bool:
    if isinstance(item, str):
        return len(item) == 1 or bool(re.fullmatch(r"[-+−]\d+|[-+−]?\d\.\d+(e[-+]\d+)?|\d*[2-9]\d*", item))
    return isinstance(item, int | float | np.generic)


def _numbers(values: Any) -> Any:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or array.size == 0:
        raise InputError(f"{quoted(values)} is not a pattern; give 1 and -1, or 1 and 0, or a drawing")
    return array


def _bits(values: Any, unknowns: bool) -> Array:
    """±1 from ±1 or from 0 and 1."""
    is_on, is_minus, is_zero, is_unknown = values == 1, values == -1, values == 0, np.isnan(values)
    for index in np.argwhere(~(is_on | is_minus | is_zero | (is_unknown & unknowns)))[:1]:
        value = float(values[tuple(index)])
        if np.isnan(value):
            raise InputError(f"{_place(values, index)} is unknown; only a cue may have unknown bits")
        raise InputError(
            f"{_place(values, index)} is {value:g}, which is not a bit; use 1 and -1, or 1 and 0"
        )
    if is_zero.any() and is_minus.any():
        remedy = "write ? for an unknown bit" if unknowns else "use 1 and -1, or 1 and 0"
        raise InputError(f"{_place(values, np.argwhere(is_zero)[0])} is 0, but others are -1; {remedy}")
    return np.where(is_unknown, 0.0, np.where(is_on, 1.0, -1.0))


def _place(values: Any, index: Any) -> str:
    axes = zip(("pattern", "row", "bit")[-values.ndim :], index, values.shape, strict=True)
    return ", ".join(f"{word} {i + 1}" for word, i, length in axes if length > 1 or word == "bit")


def _from_entries(
    entries: Sequence[Any], context: Context, names: Sequence[str] = (), keys: Sequence[str] = ()
) -> PatternSet:
    if not entries:
        raise InputError("there are no patterns; give at least one")
    pictures: list[Array] = []
    shape = (1, 0)
    for index, entry in enumerate(entries):
        with _under(keys[index] if keys else index_key((index,))):
            if entry is None:
                raise InputError("this is empty; a drawing that starts with # needs quotes, or a `|` block")
            pictures.append(read_pattern(entry, context))
            shape = common_shape(shape if index else pictures[0].shape, pictures[-1], "the first pattern")
        _check_size((len(entries), *shape))
    if not names and all(map(is_file_name, entries)):
        names = [Path(entry).stem for entry in entries]
    return PatternSet(np.array([picture.reshape(shape) for picture in pictures]), tuple(names))


def common_shape(shape: tuple[int, int], picture: Array, other: str) -> tuple[int, int]:
    """The shape that both have. A plain row fits any picture of as many bits."""
    if picture.size != shape[0] * shape[1] or (picture.shape != shape and 1 not in (len(picture), shape[0])):
        own, others = (f"{r} x {c}" if r > 1 else f"{c}" for r, c in (picture.shape, shape))
        raise InputError(f"this has {own} bits and {other} has {others}; make them equal")
    return picture.shape if len(picture) > 1 else shape


def _from_drawings(text: str, context: Context) -> PatternSet:
    drawings = split_drawings(text)
    try:
        return _from_entries([f"{drawing}\n" for drawing in drawings], context)
    except KeyedError as error:
        raise InputError(f"pattern {error.key.strip('[]')}: {error.problem}") from None


def _from_array(values: Any) -> PatternSet:
    """One pattern, rows of patterns, or a stack of pictures."""
    array = _numbers(values)
    if not 1 <= array.ndim <= 3:
        raise InputError(
            f"this has {array.ndim} dimensions; give (patterns, bits) or (patterns, rows, columns)"
        )
    if array.ndim == 1 or array.shape[1:] == (1,):
        array = array.reshape(1, -1)
    _check_size(array.shape)
    return PatternSet(_bits(array, unknowns=False).reshape(len(array), -1, array.shape[-1]))


def _from_file(name: str | Path, context: Context) -> PatternSet:
    if "*" in str(name):
        return _from_entries(_matching(str(name), context), context)
    path = context.locate(name)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return PatternSet(read_image(path)[None], (path.stem,))
    if (text := _drawn_text(path)) is not None:
        with _inside(path):
            return _from_drawings(text, context)
    if path.suffix.lower() in _TEXT_SUFFIXES:
        return _from_table(path)
    values = _binary_array(path)
    with _inside(path):
        return _from_array(values)


def _from_table(path: Path) -> PatternSet:
    table = read_table(path)
    values = table.matrix()
    with _inside(path):
        pictures = _from_array(values).pictures
    is_labelled = values.shape[1] < table.width and len(pictures) == len(values)
    labels = tuple(row[0] for row in table.rows) if is_labelled else ()
    blocks = np.diff([0, *(np.flatnonzero(np.diff(table.lines) > 1) + 1), len(values)])
    is_stacked = len(blocks) > 1 and bool(np.all(blocks == blocks[0]) and blocks[0] > 1)
    return PatternSet(pictures, () if all(map(str.isdecimal, labels)) else labels, is_stacked)


def _file_pattern(path: Path, unknowns: bool) -> Array:
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return read_image(path)
    text = _drawn_text(path)
    if text is None:
        values = read_table(path).matrix() if path.suffix.lower() in _TEXT_SUFFIXES else _binary_array(path)
    with _inside(path):
        return _one_picture(values if text is None else read_drawing(text), unknowns)


def _drawn_text(path: Path) -> str | None:
    """The text of a file of drawings; None for any other file."""
    if path.suffix.lower() not in (".txt", ".dat"):
        return None
    text = read_text(path).rstrip("\x1a")
    return text if holds_drawings(text) or "?" in text.split() else None


def _binary_array(path: Path) -> Any:
    if path.suffix.lower() != ".npy":
        raise InputError(f"{path}: {path.suffix} files are not read; save it as CSV, TXT, NPY or PNG")
    return read_array(path)


def _matching(name: str, context: Context) -> list[Path]:
    """The files that a name with `*` stands for, with 2 before 10."""
    found = glob.glob(str(Path(name).expanduser()), root_dir=context.folder)  # noqa: PTH207 (may be absolute)
    if not found:
        raise InputError(f"no file matches {quoted(name)}; check the name")
    return [Path(file) for file in sorted(found, key=lambda f: re.sub(r"\d+", lambda n: n[0].zfill(20), f))]


def _check_size(shape: tuple[int, ...]) -> None:
    count, neurons = shape[0], int(np.prod(shape[1:]))
    check_neurons(neurons)
    if count > MOST_PATTERNS or count * neurons > MOST_BITS:
        limit = f"{MOST_PATTERNS:,} patterns and {MOST_BITS:,} bits in all"
        raise InputError(f"{count:,} patterns of {neurons:,} bits is past the limit of {limit}; store fewer")


@contextmanager
def _under(key: str) -> Iterator[None]:
    try:
        yield
    except KeyedError as error:
        raise KeyedError(key + error.key, error.problem) from None
    except InputError as error:
        raise KeyedError(key, str(error)) from None


@contextmanager
def _inside(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
