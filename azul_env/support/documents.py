"""Small JSON and YAML files. Bad content raises `AzulError`; a missing file, `OSError`."""

import re
from typing import Any, ClassVar

import yaml

from azul_env.support.atomic import StrPath
from azul_env.support.errors import AzulError, quote
from azul_env.support.printing import printable
from azul_env.support.streams import MAX_DEPTH, TOO_DEEP, JsonValues, name_of, read_text

MAX_JSON = 1 << 20  # characters
MAX_YAML = 1 << 16  # characters, both as written and with aliases expanded

_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map")}
_DIGITS = r"[0-9][0-9_]*"
_INT = re.compile(rf"[-+]?(?:{_DIGITS}|0x[0-9a-fA-F]+)\Z")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_FLOAT = re.compile(
    rf"(?:[-+]?(?:{_DIGITS}(?:\.[0-9_]*)?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?"
    r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))\Z"
)


def read_json(path: StrPath, *, limit: int = MAX_JSON) -> Any:
    return JsonValues(path, limit).only()


def read_yaml(path: StrPath) -> Any:
    """An empty file gives None."""
    return parse_yaml(read_text(path, MAX_YAML), name=name_of(path))


def parse_yaml(text: str, *, name: str = "The YAML") -> Any:
    """`name` begins each error message."""
    if len(text) > MAX_YAML:
        raise AzulError(f"{name} is too large: the limit is {MAX_YAML:,} characters.")
    if text.lstrip().startswith("{"):  # JSON may be indented with tabs, which PyYAML refuses
        text = text.replace("\t", " ")
    try:
        return yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(filter(None, (error.context, error.problem)))
        raise AzulError(f"{name}{line}: {printable(problem[:200])}.") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise AzulError(f"{name}: {printable(str(error).splitlines()[0][:200])}.") from None


def dump_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False)


class Grouped(float):
    """A number such as `300.000`, whose point may have been meant to mark thousands."""

    text: str


class _Dumper(yaml.SafeDumper):
    """Quotes text that `Loader` would read as a number, as well as what YAML 1.1 would."""


class Loader(yaml.SafeLoader):
    """Plain data only. Unlike in YAML 1.1, `3e-4` is a number, `010` is ten and `1:30` is text."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [each for each in resolvers if each[0].endswith((":bool", ":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        self._extents: dict[yaml.Node, tuple[int, int]] = {}  # size and depth, aliases expanded

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if isinstance(event, yaml.AliasEvent):
            node = super().compose_node(parent, index)
            if node not in self._extents:
                raise _refusal("an alias contains itself", event)
            return node
        if event.tag is not None and event.tag not in _PLAIN_TAGS:
            raise _refusal(f"the tag {quote(event.tag)} is not allowed", event)
        if self._depth > MAX_DEPTH:
            raise _refusal(TOO_DEEP, event)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        self._measure(node)
        return node

    def fetch_flow_collection_start(self, TokenClass: Any) -> None:
        """The scanner looks ahead through brackets, in quadratic time, so it has its own check."""
        if self.flow_level >= MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem=TOO_DEEP, problem_mark=self.get_mark())
        super().fetch_flow_collection_start(TokenClass)

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, TypeError, AttributeError):
            kind = node.tag.removeprefix(_TAG)
            raise _refusal(f"{quote(node.value)} is not a valid {kind}", node) from None

    def _measure(self, node: Any) -> None:
        if isinstance(node, yaml.ScalarNode):
            self._extents[node] = len(node.value) + 1, 0
            return
        children = node.value
        if isinstance(node, yaml.MappingNode):
            _refuse_repeats([key for key, _ in node.value])
            children = [each for pair in node.value for each in pair]
        size = 1 + sum(self._extents[child][0] for child in children)
        depth = 1 + max((self._extents[child][1] for child in children), default=0)
        if size > MAX_YAML:
            raise _refusal(f"aliases expand past the limit of {MAX_YAML:,} characters", node)
        if depth > MAX_DEPTH:
            raise _refusal(TOO_DEEP, node)
        self._extents[node] = size, depth


def _refuse_repeats(keys: list[yaml.Node]) -> None:
    seen = set()
    for key in keys:
        if not isinstance(key, yaml.ScalarNode):
            raise _refusal("a key must be a word or a number", key)
        if key.value in seen:
            raise _refusal(f"the key {quote(key.value)} is given twice", key)
        seen.add(key.value)


def _refusal(problem: str, place: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)


def _whole(loader: Loader, node: Any) -> int:
    text = loader.construct_scalar(node).replace("_", "")
    return int(text, 16 if "x" in text else 10)


def _real(loader: Loader, node: Any) -> float | int:
    """A whole number with an exponent, such as `1e6`, is an int, so it serves as a count too."""
    text = loader.construct_scalar(node).replace("_", "").lower()
    number = float(text.replace(".inf", "inf").replace(".nan", "nan"))
    if _GROUPED.fullmatch(text):
        number = Grouped(number)
        number.text = text
    return int(number) if "e" in text and number.is_integer() and abs(number) < 2**53 else number


for _side in (Loader, _Dumper):
    _side.add_implicit_resolver(_TAG + "int", _INT, list("-+0123456789"))
    _side.add_implicit_resolver(_TAG + "float", _FLOAT, list("-+0123456789."))
_Dumper.add_representer(Grouped, yaml.SafeDumper.represent_float)
Loader.add_constructor(_TAG + "int", _whole)
Loader.add_constructor(_TAG + "float", _real)
