"""How a frame's events are saved.

Three stay in the fields where 0.1.0 wrote them, and scripts read them. Most of the others are zero most of
the time. So `counted` names all that were read, in each frame where that changes, and zeros are left out.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from nictune.backends.connection import with_ring_losses
from nictune.core.counters.frame import Frame
from nictune.core.counters.keys import BACKLOG, BUDGET, HOST, RETRANSMIT, Rates, cpu_subject, merged
from nictune.core.counters.series import HeldSeries, in_order, is_a_time, sound_events
from nictune.core.history.events import Event
from nictune.core.measure.snapshot import CUT_SHORT, Snapshot, cut_short
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning

_OF_A_CPU = {"backlog_drops": BACKLOG, "squeezes": BUDGET}


class _CpuFields(Struct, gc=False):
    backlog_drops: float | None = None
    squeezes: float | None = None


class Timing(Struct, omit_defaults=True):
    """A frame of a snapshot has these besides its rates. One of a trial has none."""

    time: float | None = None  # of its end, in seconds since the epoch
    happened: list[Event] = []  # these have ended since the frame before
    ongoing: list[Event] = []  # only the last frame's count


class _Fields(Timing):
    cpus: dict[int, _CpuFields] = {}
    retransmits: float | None = None
    counted: dict[str, list[str]] | None = None


class _Part(Struct):
    """A part of a file holds frames, or the parts that lead to them."""

    frames: list[_Fields] = []
    happened: list[Event] = []  # after the last frame
    snapshot: "_Part | None" = None
    runs: "list[_Part]" = []
    trial: "_Part | None" = None


def _each_snapshot(saved: Any, change: Callable[[Snapshot], Snapshot]) -> Any:
    match saved:
        case Snapshot():
            return change(saved)
        case Trial(runs=runs):
            return replace(saved, runs=tuple(replace(run, snapshot=change(run.snapshot)) for run in runs))
        case Tuning(trial=trial):
            return replace(saved, trial=_each_snapshot(trial, change))
    return saved


def with_fields(saved: Struct) -> Any:
    """The result is fit only for encoding."""
    return _each_snapshot(saved, lambda each: replace(each, frames=tuple(_encoded(each.frames))))


def _encoded(frames: Sequence[Frame]) -> Iterator[msgspec.Raw]:
    """Each frame is encoded at once, so that the dicts of a long recording never pile up."""
    return map(msgspec.Raw, map(FrameEncoder().encode, frames))


class FrameEncoder:
    """It takes the frames of one snapshot, in their order."""

    def __init__(self) -> None:
        self._counted: dict[str, list[str]] = {}

    def encode(self, frame: Frame, timing: Timing | None = None) -> bytes:
        plain = _to_fields(frame)
        events = plain["events"]
        if (counted := {key: sorted(rates) for key, rates in events.items()}) != self._counted:
            plain["counted"] = self._counted = counted
        moving = ((key, {s: rate for s, rate in rates.items() if rate}) for key, rates in events.items())
        plain["events"] = {key: rates for key, rates in moving if rates}
        return msgspec.json.encode(plain | msgspec.to_builtins(timing) if timing else plain)


def _to_fields(frame: Frame) -> Any:
    plain = msgspec.to_builtins(frame, enc_hook=dict)
    events = plain.get("events", {})
    if RETRANSMIT in events:
        plain["retransmits"] = events[RETRANSMIT].pop(HOST, None)
    for field, key in _OF_A_CPU.items():
        rates = events.get(key, {})
        for cpu, load in plain["cpus"].items():
            load[field] = rates.pop(cpu_subject(cpu), None)
    plain["events"] = {key: rates for key, rates in events.items() if rates}
    return plain


def decode_with_fields(data: bytes, kind: type[Struct]) -> Any:
    """Two typed passes are much quicker than one that builds a dict for everything."""
    saved, top = msgspec.json.decode(data, type=kind), msgspec.json.decode(data, type=_Part)
    runs = top.trial.runs if kind is Tuning and top.trial else top.runs
    parts = iter([top] if kind is Snapshot else [run.snapshot for run in runs if run.snapshot])

    def restored(snapshot: Snapshot) -> Snapshot:
        part = next(parts)
        frames = tuple(_decoded(snapshot.frames, part.frames))
        return _with_timing(with_ring_losses(replace(snapshot, frames=frames)), part)

    return _each_snapshot(saved, restored)


def _with_timing(snapshot: Snapshot, part: _Part) -> Snapshot:
    times = [own.time for own in part.frames if own.time is not None and is_a_time(own.time)]
    if not times or len(times) < len(part.frames):
        return snapshot
    events = [*(each for own in part.frames for each in own.happened), *part.frames[-1].ongoing]
    known = in_order(sound_events([*events, *part.happened]))
    timed = replace(snapshot, frames=HeldSeries(snapshot.frames, snapshot.host, times, known))
    return cut_short(timed) if CUT_SHORT in timed.invalid else timed


def _decoded(frames: Sequence[Frame], fields: Sequence[_Fields]) -> Iterator[Frame]:
    """The frames share the zeros of each count that did not move."""
    zeros: Rates = {}
    for frame, own in zip(frames, fields, strict=True):
        zeros = zeros if own.counted is None else _zeros(own)
        yield _restored(frame, own, zeros)


def _zeros(own: _Fields) -> Rates:
    return {key: dict.fromkeys(subjects, 0.0) for key, subjects in (own.counted or {}).items() if subjects}


def _restored(frame: Frame, own: _Fields, zeros: Rates) -> Frame:
    return replace(frame, events=merged(zeros, merged(_from_fields(own), frame.events)))


def zeros_in(text: bytes) -> Rates:
    """They hold for this frame and those after it, up to the next that has `counted`."""
    return _zeros(msgspec.json.decode(text, type=_Fields))


def decode_frame(text: bytes, zeros: Rates) -> Frame:
    return _restored(msgspec.json.decode(text, type=Frame), msgspec.json.decode(text, type=_Fields), zeros)


def _from_fields(fields: _Fields) -> Rates:
    events = {} if fields.retransmits is None else {RETRANSMIT: {HOST: fields.retransmits}}
    for field, key in _OF_A_CPU.items():
        rates = ((cpu, getattr(load, field)) for cpu, load in fields.cpus.items())
        if known := {cpu_subject(cpu): rate for cpu, rate in rates if rate is not None}:
            events[key] = known
    return events
