"""Reads the part of JSONPath that rules are written in."""

import json
import re
from dataclasses import dataclass

MAX_PATH_CHARACTERS = 1024

_STEP = re.compile(
    r"""
      (?P<dots>\.\.?) (?: (?P<star>\*) | (?P<name>[^\s.\[\]*'"()?,\\]+) )
    | (?P<descent>\.\.)? \[ \s* (?:
          \* | (?P<index>[0-9]{1,18}) | '(?P<single>(?:[^'\\]|\\.)*)' | "(?P<double>(?:[^"\\]|\\.)*)"
      ) \s* \]
    """,
    re.VERBOSE,
)
_UNSUPPORTED = (
    (r"\.*\[\s*[?(]", "filters are not supported"),
    (r"\.*\[[-\d\s]*:", "slices are not supported"),
    (r"\.*\[\s*-\d", "negative indexes are not supported"),
    (r"\.*\[[^\]]*,", "unions are not supported; write one rule for each"),
)


@dataclass(frozen=True)
class Step:
    selector: bytes | int | None  # a name, an index, or anything
    at_any_depth: bool
    in_brackets: bool


def parse_path(text: str) -> tuple[Step, ...]:
    if len(text) > MAX_PATH_CHARACTERS:
        raise ValueError(f"bad path {text[:40]!r}...: it is longer than {MAX_PATH_CHARACTERS} characters")
    try:
        return _steps(text.strip())
    except ValueError as cause:
        raise ValueError(f"bad path {text!r}: {cause}") from None


def _steps(text: str) -> tuple[Step, ...]:
    if not text:
        raise ValueError("it is empty")
    if re.match(r"\$($|[.\[])", text):
        text = text[1:]
    elif text[0] not in ".[":
        text = "." + text
    steps = []
    while text:
        found = _STEP.match(text)
        if found is None:
            causes = (cause for pattern, cause in _UNSUPPORTED if re.match(pattern, text))
            raise ValueError(next(causes, f"expected .name, ['name'], [0] or [*] at {text!r}"))
        at_any_depth = ".." in (found["dots"], found["descent"])
        steps.append(Step(_selector(found), at_any_depth, in_brackets=found["dots"] is None))
        text = text[found.end() :]
    return tuple(steps)


def _selector(found: re.Match[str]) -> bytes | int | None:
    if found["index"]:
        return int(found["index"])
    quoted = found["double"] if found["single"] is None else found["single"]
    name = found["name"] if quoted is None else _unescape(quoted)
    return None if name is None else name.encode(errors="surrogatepass")


def _unescape(quoted: str) -> str:
    # The escapes are JSON's, but for the quotes.
    as_json = re.sub(r'\\.|"', lambda found: {"\\'": "'", '"': '\\"'}.get(found[0], found[0]), quoted)
    try:
        return str(json.loads(f'"{as_json}"', strict=False))
    except json.JSONDecodeError:
        raise ValueError(f"unknown escape in {quoted!r}") from None
