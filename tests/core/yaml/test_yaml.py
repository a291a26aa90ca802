from typing import Annotated, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Meta, Struct

from nictune.core.errors import InputError
from nictune.core.yaml.text import parse_yaml
from nictune.core.yaml.typed import convert


class Port(Struct, frozen=True):
    name: str
    rx_usecs: Annotated[int, Meta(ge=0, le=8000)] = 3
    up: bool = True


class Box(Struct, frozen=True):
    ports: tuple[Port, ...]
    rate: float | None = None
    kind: Literal["tcp", "udp"] = "tcp"
    words: dict[str, str] = {}


TEXT = """ports:
  - &first {name: "010", rx_usecs: 010, up: no}
  - {<<: *first, name: on}
rate: 1.6M
words: {no: off, "yes": ""}
"""
BOX = Box((Port("010", 10, False), Port("on", 10, False)), 1.6e6, "tcp", {"no": "off", "yes": ""})


def read(data):
    return convert(parse_yaml(data if isinstance(data, bytes) else data.encode(), "box.yaml", "box"), Box)


@pytest.mark.parametrize(
    "data",
    [
        TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace(" ", "\xa0"),
        TEXT.replace('"010"', "“010”"),
        TEXT.replace("rx_usecs", "RX-Usecs").replace("up: no", "Up: NO") + "Kind: TCP",
        *(TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
    ],
)
def test_every_way_of_saving_gives_the_same_value(data):
    assert read(data) == BOX


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("rate:", "raet:", "line 4: 'raet' is not a known key. Did you mean rate?"),
        ("rate: 1.6M", "rate: 1\nRate: 2", "line 5: rate is given twice"),
        ("1.6M", "1,6", "line 4: rate: '1,6' is not a number"),
        ("rx_usecs: 010", "rx_usecs: 9k", "line 2: rx_usecs: 9k is out of range. It must be at most 8000."),
        ("rx_usecs: 010", "rx_usecs: 0.5", "line 2: rx_usecs: '0.5' is not a whole number"),
        ("up: no", "up: nope", "line 2: 'nope' is not a known value of up. Did you mean no?"),
        ("<<: *first, name: on", "up: yes", "line 3: an entry of ports lacks `name`"),
        ("rate", "\trate", "line 4: not valid YAML"),
    ],
)
def test_an_error_names_file_line_and_key(old, new, said):
    with pytest.raises(InputError) as caught:
        read(TEXT.replace(old, new))
    assert str(caught.value).startswith(f"box.yaml, {said}")


@pytest.mark.parametrize(
    "text",
    [
        "[" * 500_000,
        "a: &a {<<: *a}",
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)),
        "a: &a x\nb: [" + "*a," * 201 + "]",
        "- x\n" * 200_000,
    ],
    ids=["deep", "circular", "multiplied", "aliases", "long"],
)
def test_the_limits(text):
    with pytest.raises(InputError, match="too large or too deep"):
        read(text)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.integers(0, len(TEXT)), st.integers(0, 6), st.text("[]{}:,-&*<!|>?'\"#\n\t\0 1e.é", max_size=4))
def test_a_damaged_file_is_read_or_refused_by_name(at, lost, put):
    try:
        assert isinstance(read(TEXT[:at] + put + TEXT[at + lost :]), Box)
    except InputError as error:
        assert error.cause.startswith("box.yaml")
