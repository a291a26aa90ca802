"""What the gauges show: the traffic of the ports on the map, and the loss of the whole host."""

from collections.abc import Sequence

from msgspec import Struct

from nictune.core.counters.frame import Flow, Frame, NicRates
from nictune.core.host.host import Nic
from nictune.core.path.report import PathReport, total_of
from nictune.core.path.stages import CountKind

_WIRE_OVERHEAD = 24  # bytes of preamble, checksum and gap that interface counters leave out
_SMALLEST_FRAME = 60


class LinkUse(Struct, frozen=True):
    share: float  # of the line rate
    size: float  # the mean packet, in bytes
    port: str  # empty if it is the only one


def link_use(frame: Frame, ports: Sequence[Nic], sending: bool) -> LinkUse | None:
    """The fullest link counts: a sum would hide it. None means that no link's speed can be trusted."""
    uses = []
    for port in ports:
        if port.up and port.speed and (rates := frame.nics.get(port.name)):
            share, size = _use(rates.tx if sending else rates.rx, port.speed)
            if share > 1.05:  # a virtual NIC can outrun the speed that it claims
                continue
            uses.append(LinkUse(min(share, 1.0), size, port.name if len(ports) > 1 else ""))
    return max(uses, key=lambda use: use.share, default=None)


def _use(flow: Flow, megabits: int) -> tuple[float, float]:
    size = max(_SMALLEST_FRAME, flow.bytes / flow.packets if flow.packets else 0)
    return flow.packets * (size + _WIRE_OVERHEAD) * 8 / (megabits * 1e6), size


class Loss(Struct, frozen=True):
    rate: float = 0.0
    by_policy: bool = False  # nothing is lost but what a rule or a program drops
    checked: bool = True  # False if no stage of the path was, so that only the NICs can tell
    partial: bool = False  # some loss was not counted

    def with_ports(self, traffic: NicRates | None) -> "Loss":
        unread = traffic is not None and (traffic.rx.partial or traffic.tx.partial)
        rate = traffic.drops if traffic and not self.checked else self.rate
        return Loss(max(rate, self.rate), self.by_policy, self.checked, self.partial or unread)

    @property
    def known(self) -> float | None:
        """Where some loss was not counted, the rest gives a lower bound, and never a zero."""
        return None if self.partial and not self.rate else self.rate


def loss_of(path: PathReport) -> Loss:
    lost, checked = path.lost, bool(path.checked)
    dropped = 0 if lost else sum(total_of(stage.of_kind(CountKind.POLICY)) for stage in path.stages)
    return Loss(lost or dropped, bool(dropped), checked, not checked or bool(path.unread))


class Sample(Struct, frozen=True):
    """It holds one frame's figures."""

    seconds: float
    traffic: NicRates | None
    loss: Loss
