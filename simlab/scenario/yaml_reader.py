"""YAML text to a document, with none of YAML 1.1's surprises.

Keys are always text, and `off`, `no`, `1:30` and `010` stay as typed for the schema to read.
"""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from simlab.scenario.document import MAX_DEPTH, Document, Origin
from simlab.scenario.errors import KeyPath, ScenarioError, show

MAX_FILE_BYTES = 1_000_000
MAX_VALUES = 200_000

_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,18})(\.\d{1,17})?", re.ASCII)
# JSON escapes these in two halves, which YAML refuses.
_JSON_EMOJI = re.compile(r"(?<!\\)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_text(path: Path, max_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise ScenarioError(f"{path}: larger than the limit of {max_bytes / 1e6:g} MB")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise ScenarioError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ScenarioError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None


def read_document(path: Path) -> Document:
    reader = _Reader(str(path), path.parent)
    data = reader.read(read_text(path, MAX_FILE_BYTES))
    if not isinstance(data, dict):
        found = "is empty" if data is None else "is not a mapping of keys to settings"
        raise ScenarioError(f"{path}: {found}; `simlab init` writes a starter")
    return Document(data, reader.origins)


def read_value(text: str, source: str) -> Any:
    return _Reader(source, Path()).read(text)


def _scalar(node: yaml.ScalarNode) -> Any:
    text = node.value
    if node.style:
        return text
    if text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    if _NUMBER.fullmatch(text):
        number = float(text) if "." in text else int(text)
        if str(number) == text:  # A name such as `4.10` must survive.
            return number
    return text


class _Reader:
    def __init__(self, source: str, folder: Path) -> None:
        self._source = source
        self._folder = folder
        self._values = 0
        self.origins: dict[KeyPath, Origin] = {(): Origin(source, None, folder)}

    def read(self, text: str) -> Any:
        text = text.replace("\u00a0", " ")  # Pasted from a web page.
        if text.startswith("{"):
            text = _JSON_EMOJI.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
        try:
            self._refuse_deep_nesting(text)
            roots = [root for root in yaml.compose_all(text, _LOADER) if root.value != ""]
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error, text) from None
        except (yaml.YAMLError, UnicodeEncodeError) as error:
            raise ScenarioError(f"{self._source}: {str(error).splitlines()[0]}") from None
        if len(roots) > 1:
            raise self._error(roots[1], "a second document; remove the `---` above it")
        return self._build(roots[0], ()) if roots else None

    def _refuse_deep_nesting(self, text: str) -> None:
        """The composer recurses in C, so depth is checked on the flat events first."""
        depth = 0
        for event in yaml.parse(text, _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise self._error(event, f"nested more than {MAX_DEPTH} levels deep")

    def _build(self, node: yaml.Node, path: KeyPath) -> Any:
        self._count(node, len(path))
        if not node.tag.startswith("tag:yaml.org,2002:") or ":python/" in node.tag:
            raise self._error(node, f"the tag {show(node.tag)} is not supported")
        if isinstance(node, yaml.ScalarNode):
            return _scalar(node)
        if isinstance(node, yaml.SequenceNode):
            return [self._child(item, item, (*path, at)) for at, item in enumerate(node.value)]
        pairs = self._pairs(node, len(path))
        return {
            name: self._child(key, value, (*path, name)) for name, (key, value) in pairs.items()
        }

    def _child(self, key: yaml.Node, value: yaml.Node, path: KeyPath) -> Any:
        self.origins[path] = Origin(self._source, key.start_mark.line + 1, self._folder)
        return self._build(value, path)

    def _pairs(self, node: yaml.Node, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        if not isinstance(node, yaml.MappingNode):
            raise self._error(node, "`<<` needs a mapping, or a list of mappings")
        inherited: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            self._count(key, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be a name")
            if key.value == "<<":
                for parent in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    self._count(parent, depth + 1)
                    inherited = self._pairs(parent, depth + 1) | inherited
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                raise self._error(key, f"duplicate key {show(key.value)}, first on line {first}")
            else:
                own[key.value] = (key, value)
        return inherited | own

    def _count(self, node: yaml.Node, depth: int) -> None:
        self._values += 1
        if depth > MAX_DEPTH:
            raise self._error(node, f"an alias contains itself, or nests over {MAX_DEPTH} levels")
        if self._values > MAX_VALUES:
            raise self._error(node, f"more than {MAX_VALUES:,} values once aliases are expanded")

    def _error(self, at: Any, message: str) -> ScenarioError:
        return ScenarioError(f"{self._source}:{at.start_mark.line + 1}: {message}")

    def _syntax_error(self, error: yaml.MarkedYAMLError, text: str) -> ScenarioError:
        line = error.problem_mark.line if error.problem_mark else 0
        message = f"not valid YAML: {error.problem}"
        written = "".join(text.splitlines()[line : line + 1])
        if "\t" in written:
            message += "; indent with spaces, not tabs"
        elif written.startswith("```"):
            message += "; remove the Markdown fence"
        elif error.context_mark and error.context_mark.line != line:
            message += f" ({error.context} from line {error.context_mark.line + 1})"
        return ScenarioError(f"{self._source}:{line + 1}: {message}")
