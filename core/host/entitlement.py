"""How much of its share of the machine's processors a partition uses."""

from collections.abc import Mapping

from msgspec import Struct

# These levels of a frame are in hundredths of a processor.
USED, ENTITLED, CAP = (f"hypervisor/basis/{name}" for name in ("used", "entitled", "cap"))
AT_THE_CAP = 0.95


class Entitlement(Struct, frozen=True):
    """Each figure is a number of physical processors."""

    used: float
    entitled: float  # the partition is guaranteed these
    cap: float  # its entitlement if it is capped, and else its virtual processors

    @property
    def share(self) -> float:
        return self.used / self.cap

    @property
    def use_words(self) -> str:
        return f"{self.used:.2f} of {self.cap:g} processors"

    @property
    def limit_words(self) -> str:
        return "capped" if self.cap <= self.entitled else f"entitled to {self.entitled:g}"

    @property
    def words(self) -> str:
        return f"{self.use_words}, {self.limit_words}"


def entitlement_in(levels: Mapping[str, Mapping[str, float]]) -> Entitlement | None:
    """`levels` are a frame's. Only a partition with shared processors has an entitlement."""
    if not all(levels.get(key) for key in (USED, ENTITLED, CAP)):
        return None
    used, entitled, cap = (round(sum(levels[key].values())) / 100 for key in (USED, ENTITLED, CAP))
    return Entitlement(used, entitled, cap) if cap else None
