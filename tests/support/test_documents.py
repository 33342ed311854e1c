import contextlib
import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from azul_env.support import streams
from azul_env.support.documents import parse_yaml, read_json, read_yaml
from azul_env.support.errors import AzulError
from azul_env.support.printing import printable
from azul_env.support.streams import JsonValues
from tests.replaying import AS_PEOPLE_SAVE

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)
PIECES = ["\n", "  ", "- ", ": ", "a", "&a ", "*a", "<<", "? ", "1e", "9", "0x", "_", ".", "\\U"]
PIECES += ["!!int ", "!!float ", "!!bool ", "!!map ", "!!seq ", "!x ", "%YAML ", "---", "FFFFFFFF"]
PIECES += [*"[]{},\"'|>#=~\t\0"]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "file"


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE)
def test_files_read_alike_however_they_are_saved(file, form):
    value = {"name": "Zoë", "sizes": [1, 2]}
    file.write_bytes(AS_PEOPLE_SAVE[form](json.dumps(value, indent="\t", ensure_ascii=False)))
    assert read_json(file) == read_yaml(file) == value
    file.write_bytes(AS_PEOPLE_SAVE[form]("name: Zoë\nsizes:\n  - 1\n  - 2\n"))
    assert read_yaml(file) == value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3e-4", 0.0003),
        ("1e6", 1_000_000),
        ("2.5E+6", 2_500_000),
        ("1_000_000", 1_000_000),
        ("1.0", 1.0),
        ("-.5", -0.5),
        ("010", 10),
        ("1:30", "1:30"),
        ("2024-01-01", "2024-01-01"),
        ("'1e6'", "1e6"),
        ("!!float 3e-4", 0.0003),
        ("true", True),
        ("", None),
        ("{a: &a {x: 1}, b: {<<: *a, x: 2}}", {"a": {"x": 1}, "b": {"x": 2}}),
    ],
)
def test_yaml_values(text, value):
    assert repr(parse_yaml(text)) == repr(value)


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\na: 2", "line 2: the key 'a' is given twice"),
        (LAUGHS, "aliases expand past"),
        (CHAIN, "nested too deeply"),
        ("&a [*a]", "contains itself"),
        ("[" * 60_000, "nested too deeply"),
        ("- " * 30_000, "nested too deeply"),
        ("#" * 70_000, "too large"),
        ("!!python/object/apply:os.getcwd []", "is not allowed"),
        ("9" * 5000, "not a valid int"),
        ("a: [1\nb: 2", "line 2"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_yaml_is_refused(text, cause):
    with pytest.raises(AzulError, match=cause):
        parse_yaml(text)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b'{"a": 1, "a": 2}', "given twice"),
        (b'{"a": 1,\n\n oops}', "line 3: not valid JSON"),
        (b"{} {}", "more after the end"),
        (b'{"a": [1, ', "cut off"),
        (b"[" * 33 + b"]" * 33, "nested too deeply"),
        (b"[" * 100_000, "nested too deeply"),
        (b"[" + b"9" * 5000 + b"]", "too many digits"),
        (gzip.compress(b" " * 3_000_000), "too large"),
        (gzip.compress(b'"' + b"a" * 3_000_000), "too large"),
        (b"\x1f\x8bnot gzip at all", "damaged gzip"),
        (b'{"name": "Zo\xeb!"}', "not text in UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_json_is_refused(file, data, cause):
    file.write_bytes(data)
    with pytest.raises(AzulError, match=cause):
        read_json(file)


@seeded
@given(st.lists(json_values, max_size=3), st.sampled_from([None, 1]), st.integers(1, 7))
def test_values_survive_any_chunk_boundary(file, values, indent, chunk):
    records = [{"value": value} for value in values]
    file.write_text("\n".join(json.dumps(record, indent=indent) for record in records))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "_CHUNK", chunk)
        assert list(JsonValues(file, 10_000)) == records


@settings(seeded, max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_only_our_errors_come_from_yaml(text):
    with contextlib.suppress(AzulError):
        json.dumps(parse_yaml(text))  # and what is accepted is plain data


@seeded
@given(st.sampled_from([b"", b"\xff\xfe", b"\x1f\x8b\x08", b'{"a":']), st.binary(max_size=30))
def test_only_our_errors_come_from_bytes(file, start, data):
    file.write_bytes(start + data)
    for read in (read_json, read_yaml):
        try:
            read(file)
        except AzulError as error:
            assert str(error) == printable(error)  # noqa: PT017  (an error is not required)
