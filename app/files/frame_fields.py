"""A saved frame keeps three of its events in the fields where 0.1.0 wrote them, and scripts read them."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from nictune.core.counters.frame import Frame
from nictune.core.counters.keys import BACKLOG, BUDGET, HOST, RETRANSMIT, cpu_subject, merged

Saved = TypeVar("Saved")

_OF_A_CPU = {"backlog_drops": BACKLOG, "squeezes": BUDGET}


class _CpuFields(msgspec.Struct, gc=False):
    backlog_drops: float | None = None
    squeezes: float | None = None


class _Fields(msgspec.Struct):
    cpus: dict[int, _CpuFields]
    retransmits: float | None = None


def encode_with_fields(saved: object) -> bytes:
    document = msgspec.to_builtins(saved)
    for frame in chain.from_iterable(_lists_of_frames(document)):
        events = frame.get("events", {})
        if RETRANSMIT in events:
            frame["retransmits"] = events[RETRANSMIT].pop(HOST, None)
        for cpu, load in frame["cpus"].items():
            for field, key in _OF_A_CPU.items():
                load[field] = events.get(key, {}).pop(cpu_subject(cpu), None)
        frame["events"] = {key: rates for key, rates in events.items() if rates}
    return msgspec.json.encode(document)


def decode_with_fields(data: bytes, kind: type[Saved]) -> Saved:
    document = msgspec.json.decode(data)
    for frames in _lists_of_frames(document):
        for position, plain in enumerate(frames):  # one at a time, to spare memory
            frames[position] = _frame(plain)
    return msgspec.convert(document, kind, str_keys=True)


def _frame(plain: Any) -> Frame:
    frame = msgspec.convert(plain, Frame, str_keys=True)
    fields = msgspec.convert(plain, _Fields, str_keys=True)
    events = {} if fields.retransmits is None else {RETRANSMIT: {HOST: fields.retransmits}}
    for field, key in _OF_A_CPU.items():
        rates = {cpu_subject(cpu): getattr(load, field) for cpu, load in fields.cpus.items()}
        if known := {cpu: rate for cpu, rate in rates.items() if rate is not None}:
            events[key] = known
    return replace(frame, events=merged(events, frame.events))


def _lists_of_frames(part: Any) -> Iterator[Any]:
    match part:
        case {"frames": list() | tuple() as frames}:
            yield frames
        case {"runs": [*runs]}:
            yield from chain.from_iterable(map(_lists_of_frames, runs))
        case {"snapshot": inner} | {"trial": inner}:
            yield from _lists_of_frames(inner)
