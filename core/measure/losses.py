"""The loss of a run at each stage of the path, and how the losses of several runs are set side by side."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import Struct

from nictune.core.counters.frame import Frame
from nictune.core.display.text import listed
from nictune.core.host.host import Host, NicKind
from nictune.core.path.counts import losses_by_stage
from nictune.core.path.stages import STAGES

LOST = "lost"
STAGE_KEYS = {stage: f"{LOST}-{stage}" for stage in STAGES}

_OF_DROPS = ("ring", "buffers", "backlog", "tx-ring")  # the stages that the figure `drops` counts too
_LEAST_SHIFT = 1.0  # packets a second
_SHIFT_SHARE = 0.1  # of the stage's own loss, and of the largest change

Run = Mapping[str, float]  # its figures


def loss_figures(frame: Frame, host: Host, ports: Collection[str]) -> dict[str, float]:
    """Other ports are left out, with the bonds and VLANs on them. A tap or a veth counts as a socket does:
    it is where packets from any port are handed over."""
    others = {nic.name for nic in host.nics if _is_only_on_others(host, nic.name, ports)}
    kept = {key: {s: n for s, n in rates.items() if s not in others} for key, rates in frame.events.items()}
    stages = losses_by_stage({key: rates for key, rates in kept.items() if rates})
    found = {key: stages[stage] for stage, key in STAGE_KEYS.items() if stage in stages}
    return {LOST: sum(found.values()), **found} if found else {}


def _is_only_on_others(host: Host, name: str, ports: Collection[str]) -> bool:
    below = host.ports(name)
    return name not in ports and all(port.kind is NicKind.PORT and port.name not in ports for port in below)


def shared_stages(runs: Iterable[Run]) -> list[str]:
    counted = [run for run in runs if LOST in run]
    return [stage for stage, key in STAGE_KEYS.items() if counted and all(key in run for run in counted)]


def evened(runs: Sequence[Run]) -> list[dict[str, float]]:
    """Each total is taken over the stages that all the runs know, so that the totals can be compared."""
    keys = [STAGE_KEYS[stage] for stage in shared_stages(runs)]
    even = [dict(run) for run in runs]
    for run in even:
        if keys and LOST in run:
            run[LOST] = sum(run[key] for key in keys)
        else:
            run.pop(LOST, None)
    return even


def total_cautions(runs: Sequence[Run]) -> list[str]:
    """The sentence says what a total that looks whole leaves out."""
    shared = shared_stages(runs)
    left = [s for s, key in STAGE_KEYS.items() if s not in shared and any(key in run for run in runs)]
    if shared and not any(STAGES[stage].above_the_nic for stage in shared):
        return [f"The total loss is only that at {listed(shared)}: no other stage was counted in every run."]
    if shared and left:
        return [f"The total loss leaves out {listed(left, len(left))}, which not every run counted."]
    return []


def beyond_drops(run: Run) -> float:
    """This much is lost where the figure `drops` does not look."""
    both = sum(run.get(STAGE_KEYS[stage], 0) for stage in _OF_DROPS)
    return max(0.0, run[LOST] - min(both, run["drops"]))


class Shift(Struct, frozen=True):
    stage: str
    old: float
    new: float

    @property
    def size(self) -> float:
        return abs(self.new - self.old)


def moved_loss(old: Run, new: Run) -> tuple[Shift, Shift] | None:
    """The stage whose loss fell most comes with the one whose loss rose most, if both matter."""
    known = (Shift(s, old[key], new[key]) for s, key in STAGE_KEYS.items() if key in old and key in new)
    clear = [each for each in known if each.size >= max(_LEAST_SHIFT, _SHIFT_SHARE * each.old)]
    shifts = sorted(clear, key=lambda each: each.new - each.old)
    if not shifts:
        return None
    fell, rose = shifts[0], shifts[-1]
    alike = min(fell.size, rose.size) >= _SHIFT_SHARE * max(fell.size, rose.size)
    return (fell, rose) if fell.new < fell.old and rose.new > rose.old and alike else None
