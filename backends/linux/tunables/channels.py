"""How many queues a port has. Changing that resets nearly everything that hangs on a queue."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from nictune.backends.linux import ethtool
from nictune.backends.linux.vectors import in_ring_order
from nictune.core.change.plan import Step
from nictune.core.host.host import Direction, Host, Nic, Queue, queue_named_in
from nictune.core.host.settings import Change, Integers, Setting, Values
from nictune.core.search.factors import Kind, Variable

from . import rss, threads
from .port import PortTunable

_ABOUT = (
    "Queues spread the work, but more than the CPUs that serve them gain nothing. "
    "Changing the count resets pins, XPS and the RSS table."
)


class Channels(PortTunable):
    kind, query = "channels", ("-l",)
    searched_as, shapes_queues = Kind.QUEUES, True

    def variables(self, host: Host, nic: Nic) -> Iterator[Variable]:
        for names in (("combined",), ("rx", "tx"), ("rx",)):
            yield Variable(Kind.QUEUES, nic.name, tuple(f"{nic.name}/channels/{name}" for name in names))

    def parse(self, nic: Nic, text: str) -> Iterator[Setting]:
        limits = ethtool.parse_limits(text)
        limits.pop("other", None)  # link and management vectors
        for name, (now, most) in limits.items():
            yield self.setting(nic, name, str(now), Integers(1 if len(limits) == 1 else 0, most), _ABOUT)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        step = self.step(host, subject, changes)
        per_queue = (f"{subject}/*/{name}" for name in ("cpus", "ban", "rps", "rfs", "xps"))
        disturbs = (f"{subject}/channels/*", *per_queue, *threads.lost_with_queues(host, subject))
        step = replace(step, remark=f"{step.remark}; resets pins and XPS", disturbs=disturbs)
        yield from rss.around_channels(host, subject, wanted, step)


def reshaped(host: Host, nic: Nic, wanted: Values) -> Nic | None:
    """None means that the channel counts stay. Otherwise the new queues' IRQs are unknown."""
    keys = [f"{nic.name}/channels/{name}" for name in ("combined", "rx", "tx")]
    if all(wanted.get(key, host.value(key)) == host.value(key) for key in keys if key in host.settings):
        return None
    combined, rx, tx = (int(wanted.get(key) or host.value(key) or 0) for key in keys)
    rings = {Direction.RX: combined + rx, Direction.TX: combined + tx, Direction.BOTH: combined + max(rx, tx)}
    rings[Direction.UNLABELLED] = 0  # nothing tells which of those will be which
    # Some drivers split qN into rxN and txN at low counts, so any of these names may be asked for.
    pinned = filter(None, (queue_named_in(key) for key in wanted if key.endswith("/cpus")))
    ways = {queue.direction for queue in nic.queues}
    usual = [Queue(nic.name, way, index) for way in ways for index in range(rings[way])]
    queues = {*usual, *(q for q in pinned if q.nic == nic.name and q.index < rings[q.direction])}
    return replace(nic, queues=in_ring_order(queues), rx_rings=combined + rx, tx_rings=combined + tx)
