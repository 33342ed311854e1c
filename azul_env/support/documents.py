"""Reading a small JSON or YAML file. Bad content raises `AzulError`; a missing file, `OSError`."""

from typing import Any

import yaml

from azul_env.support.atomic import StrPath
from azul_env.support.errors import AzulError
from azul_env.support.json_values import JsonValues
from azul_env.support.printing import printable
from azul_env.support.streams import name_of, read_text
from azul_env.support.yaml_loader import MAX_YAML, Loader

MAX_JSON = 1 << 20  # characters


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
