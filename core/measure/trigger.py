"""The condition for which an unattended recording waits."""

import re
from collections.abc import Sequence

from msgspec import Struct

from nictune.core.counters.frame import Frame, of_given
from nictune.core.counters.keys import FLAPS
from nictune.core.display.text import listed, si
from nictune.core.errors import InputError, did_you_mean
from nictune.core.host.host import Host
from nictune.core.path.report import Amount, PathReport, StageReport, total_of
from nictune.core.path.stages import STAGES, CountKind

from .figures import figures_of, loaded_ports, measures
from .losses import loss_figures

LOSS = "loss"
DEFAULT_BEFORE, MAX_BEFORE = 60, 3600  # seconds
_FORM = re.compile(r"([^<>=]*)(?:([<>])(.*))?", re.DOTALL)
_BOUND = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) ?([kmg]?)(?:%|/s)?")


class Trigger(Struct, frozen=True):
    name: str  # `loss`, a stage or a figure
    bound: float = 0
    below: bool = False
    text: str = ""  # as it was typed

    def met(self, frame: Frame, host: Host, path: PathReport) -> str:
        """The words say what met it. What is unknown meets nothing."""
        if self.name == LOSS or self.name in STAGES:
            stages = [each for each in self._stages(path) if not each.gap or each.amounts]
            amounts = [amount for each in stages for amount in self._counted_at(each)]
            return _told(amounts) if stages and self._is_passed(total_of(amounts)) else ""
        if (value := _figure(self.name, frame, host)) is None or not self._is_passed(value):
            return ""
        measure = measures(None)[self.name]
        name = "softirq on the hottest CPU" if self.name == "softirq" else measure.name
        return f"{name}: {si(value)}{measure.unit if measure.unit in ('%', '/s') else f' {measure.unit}'}"

    def blindness(self, host: Host, path: PathReport) -> str:
        """The words say why this host cannot meet it."""
        if self.name == "softirq" and host.packet_time != "softirq":
            return "it has no softirq time"
        if self.name == LOSS:
            return "" if path.checked else "no stage of its path is counted"
        if self.name in STAGES and all(each.gap for each in self._stages(path)):
            return f"that stage is not counted: {path.at(self.name).gap or 'its platform has none'}"
        return ""

    def _stages(self, path: PathReport) -> list[StageReport]:
        return [each for each in path.stages if self.name in (LOSS, each.name)]

    def _counted_at(self, stage: StageReport) -> Sequence[Amount]:
        """A stage that is named counts its loss. One that is not about loss counts what it is about."""
        if self.name == LOSS:
            return stage.of_kind(CountKind.LOSS)
        kinds = (CountKind.LOSS, stage.kind)
        return [each for each in stage.amounts if each.count.kind in kinds or each.count.key == FLAPS]

    def _is_passed(self, value: float) -> bool:
        return value < self.bound if self.below else value > self.bound


def _told(amounts: Sequence[Amount]) -> str:
    if not amounts:
        return "nothing was counted"
    worst = max(amounts, key=lambda each: each.amount)
    where = f"{worst.count.stage} on {worst.nic}" if worst.nic else worst.count.stage
    return f"{where}: {worst.count.told(worst.amount, is_total=False)}"


def _figure(name: str, frame: Frame, host: Host) -> float | None:
    """One CPU that is full of softirq loses packets, while the mean over all CPUs stays low."""
    if name == "softirq":
        return max((of_given(load.softirq, load.steal) for load in frame.cpus.values()), default=None)
    ports = loaded_ports(host, None)
    return (figures_of(frame, ports) | loss_figures(frame, host, ports)).get(name)


def parse_trigger(text: str) -> Trigger:
    figures, found = measures(None), _FORM.fullmatch(text.lower())
    name = found[1].strip() if found else ""
    if not found or name not in (LOSS, *STAGES, *figures):
        valid = (
            f"Give {LOSS}; a stage: {listed(list(STAGES), len(STAGES), 'or')}; "
            f"or a figure with a bound, such as 'softirq>90': {listed(list(figures), len(figures), 'or')}."
        )
        guess = did_you_mean(name, (LOSS, *STAGES, *figures))
        raise InputError(f"There is no trigger {text!r}.", f"{guess} {valid}".strip())
    if not found[2]:
        if name in figures:
            remedy = f"Write it as '{name}>90', in quotes: a shell takes a bare > for itself."
            raise InputError(f"The trigger {name} needs a bound.", remedy)
        return Trigger(name, text=name)
    if not (number := _BOUND.fullmatch(found[3].strip())):
        raise InputError(
            f"The bound in {text!r} is not a number.", f"Write it as '{name}>90' or '{name}<1.5k'."
        )
    bound, below = float(number[1]) * 1000 ** " kmg".index(number[2] or " "), found[2] == "<"
    if bound <= 0 if below else (name in figures and figures[name].unit == "%" and bound >= 100):
        reason = "No rate is below 0." if below else "No share is above 100%."
        raise InputError(f"The trigger {text!r} could never fire.", reason)
    return Trigger(name, bound, below, f"{name}{found[2]}{found[3].strip()}")
