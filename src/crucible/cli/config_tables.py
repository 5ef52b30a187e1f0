"""Reads TOML tables as people write them. Each error names its key."""

import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from crucible.cli.flag_groups import Flag
from crucible.model import values
from crucible.model.errors import InvalidArgumentError, blaming, require

MAX_FILE_BYTES = 1 << 20
MAX_LINE_CHARACTERS = 10_000
"""tomllib's time grows with the square of a dotted key's length."""
NAME = re.compile(r"\w[\w.-]{0,62}")
NAME_RULE = "a name has 1 to 63 letters, digits, dots, dashes or underscores"


def read_toml(path: Path) -> dict[str, Any]:
    lines = _read_lines(path)
    try:
        return tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        # Text pasted from a web page or a word processor has spaces and quotes that only look right.
        place = re.search(r"at line (\d+), column (\d+)", str(error))
        culprit = lines[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
        cause = "" if culprit.isascii() else f"; replace the {unicodedata.name(culprit, 'character').lower()} there"
        raise InvalidArgumentError(f"it is not valid TOML: {error}{cause}") from None


def _read_lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        require(len(content) <= MAX_FILE_BYTES, "it is over 1 MiB, which is too large for a config file")
        lines = re.split(r"\r\n?|\n", content.decode("utf-8-sig"))
    except OSError as error:
        raise InvalidArgumentError(f"it cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidArgumentError("it is not UTF-8 text; save it as UTF-8") from None
    for number, line in enumerate(lines, 1):
        require(len(line) <= MAX_LINE_CHARACTERS, f"line {number} has over {MAX_LINE_CHARACTERS:,} characters")
    return lines


class Table:
    """Letter case and dashes do not count in a key. They do in a resource's name."""

    def __init__(self, content: object, where: str, folder: Path, keys: Collection[str]) -> None:
        self.where, self._folder = where, folder
        self._values: dict[str, Any] = {}
        for written, value in _as_table(content, where).items():
            key = written.strip().lower().replace("-", "_")
            if key not in keys:
                near = get_close_matches(key, keys, 1)
                advice = f"did you mean {near[0]}?" if near else f"use {', '.join(keys)}"
                raise InvalidArgumentError(f"{self.spell(written)}: unknown key; {advice}")
            require(key not in self._values, f"{self.spell(key)}: given twice, in different spellings")
            self._values[key] = value

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def spell(self, key: str) -> str:
        shown = key if re.fullmatch(r"[\w-]+", key) else repr(key)
        return f"{self.where}.{shown}" if self.where else shown

    def blaming(self, key: str) -> AbstractContextManager[None]:
        return blaming(self.spell(key))

    def table(self, key: str, keys: Collection[str]) -> "Table":
        return Table(self._values.get(key, {}), self.spell(key), self._folder, keys)

    def named_tables(self, key: str, keys: Collection[str]) -> Iterator[tuple[str, "Table"]]:
        for name, content in _as_table(self._values.get(key, {}), self.spell(key)).items():
            where = f"{self.spell(key)}.{name if NAME.fullmatch(name) else repr(name)}"
            require(NAME.fullmatch(name), f"{where}: {NAME_RULE}")
            require(isinstance(content, dict), f"{where}: each of the {key} has a table of its own, [{key}.NAME]")
            yield name, Table(content, where, self._folder, keys)

    def text(self, key: str) -> str:
        """A number counts as its digits, so that a port or a number of seconds needs no quotes."""
        value = self._required(key)
        require(type(value) in (str, int, float), f"{self.spell(key)}: takes one value, as text or a number")
        text = f"{value:.15f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value).strip()
        require(text, f"{self.spell(key)}: is empty")
        require(text.isprintable(), f"{self.spell(key)}: has a control or an invisible character")
        return text

    def texts(self, key: str) -> list[str]:
        """One text counts as a list of one."""
        value = self._required(key)
        items = value if isinstance(value, list) else [value]
        require(all(isinstance(item, str) for item in items), f'{self.spell(key)}: takes a list such as ["a", "b"]')
        return items

    def boolean(self, key: str) -> bool:
        value = self._values.get(key, False)
        require(isinstance(value, bool), f"{self.spell(key)}: takes true or false, without quotes")
        return bool(value)

    def integer(self, key: str) -> int:
        text = self.text(key)
        require(re.fullmatch(r"-?\d{1,18}", text), f"{self.spell(key)}: takes a whole number")
        return int(text)

    def path(self, key: str) -> Path:
        return self.resolve(self.text(key))

    def resolve(self, text: str) -> Path:
        return Path.home() / text[2:] if text.startswith("~/") else self._folder / text

    def secret(self, stem: str) -> str:
        """From `STEM_env` or `STEM_file`, and empty without either."""
        variable_key, file_key = f"{stem}_env", f"{stem}_file"
        variable = self.text(variable_key) if variable_key in self else None
        file = self.path(file_key) if file_key in self else None
        require(not (variable and file), f"{self.spell(file_key)}: give this or {variable_key}, not both")
        with self.blaming(file_key if file else variable_key):
            return values.secret_from(variable, file) if variable or file else ""

    def settings(self, flags: Mapping[str, Flag]) -> dict[str, Any]:
        """Each is read as its flag would be."""
        return {key: self._setting(key, flag) for key, flag in flags.items() if key in self}

    def _setting(self, key: str, flag: Flag) -> object:
        kind, option = get_args(flag.annotation)
        if not option.parser:
            readers = {bool: self.boolean, int: self.integer, Path | None: self.path, list[str] | None: self.texts}
            return readers[kind](key)
        text = self.text(key)
        try:
            return option.parser(text)
        except InvalidArgumentError as error:
            _flag, _, problem = str(error).partition(": ")
            raise InvalidArgumentError(f"{self.spell(key)}: {problem}") from None

    def _required(self, key: str) -> Any:
        require(key in self, f"{self.spell(key)}: is missing")
        return self._values[key]


def _as_table(content: object, where: str) -> dict[str, Any]:
    if not isinstance(content, dict):
        raise InvalidArgumentError(f"{where}: must be a table, with a heading in single brackets")
    return content
