"""Whether a figure looks better or worse in one recording than in another. That is no verdict."""

from enum import StrEnum

from msgspec.structs import replace

from .costs import COST_LIMITS, CostCheck, CostLimit, own_limits
from .figures import Figures
from .load_spec import LoadSpec
from .losses import LOST, STAGE_KEYS


class Trend(StrEnum):
    BETTER = "better"
    WORSE = "worse"


_LIMITS = {limit.key: limit for limit in COST_LIMITS}
# Each of these has the noise and the direction of a figure that trials know as a cost. The rest have no good
# direction: CPUs that get more work done are busier.
_ALIKE = {
    "pps": "throughput",
    **dict.fromkeys(("round-trip", "p50", "p90", "cpu-per-packet"), "p99"),
    **dict.fromkeys(("backlog-drops", *STAGE_KEYS.values()), LOST),
}
_JUDGED = _LIMITS | {key: replace(_LIMITS[like], key=key) for key, like in _ALIKE.items()}


def _judged(load: LoadSpec | None) -> dict[str, CostLimit]:
    return _JUDGED | {limit.key: limit for limit in own_limits(load)}


def more_is_better(key: str, load: LoadSpec | None = None) -> bool | None:
    """None means that the figure has no good direction."""
    return limit.more_is_better if (limit := _judged(load).get(key)) else None


def trends(old: Figures, new: Figures, load: LoadSpec | None = None) -> dict[str, Trend]:
    """A change within the usual noise of one run has none. Loss must move both as a rate and as a share."""
    found, judged = {}, _judged(load)
    for trend, start, end in ((Trend.WORSE, old, new), (Trend.BETTER, new, old)):
        for key in CostCheck([start], [], "", tuple(judged.values())).costs([end]):
            if (end[key] < start[key]) is judged[key].more_is_better and end[key] != start[key]:
                found[key] = trend
    return found
