"""Whether a kernel can count its drops by reason, and what it has counted."""

from dataclasses import dataclass

from nictune.backends.linux.tunables import trace
from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import Read, Reply
from nictune.core.change.command import Run
from nictune.core.display.text import printable
from nictune.core.errors import HostError
from nictune.core.path.reasons import Reason, ReasonCounts

from .reason_words import meaning_of
from .tracefs import parse_histogram, reason_names

_LOCKDOWN = Read("/sys/kernel/security/lockdown")
_NO_REASONS = "This kernel gives no reasons, which came with Linux 5.17. Only its functions are named."
_NO_NAMES = "This kernel does not publish the names of its reasons. Only their numbers are shown."


@dataclass(frozen=True)
class HistogramTracer:
    transport: Transport
    folder: str
    names: dict[int, str] | None

    @property
    def value(self) -> str:
        return trace.BY_FUNCTION if self.names is None else trace.BY_REASON

    @property
    def caveats(self) -> tuple[str, ...]:
        return () if self.names else (_NO_REASONS if self.names is None else _NO_NAMES,)

    async def tally(self) -> ReasonCounts:
        query = Run(("cat", f"{trace.instance(self.folder)}/{trace.EVENT}/hist"), root=True)
        reply = (await self.transport.ask([query])).replies[query]
        if not reply.ok:
            raise HostError(f"The kernel's count of drops is gone: {_said(reply)}.", "Ask again.")
        histogram = parse_histogram(reply.output, trace.TRIGGERS[self.value])
        reasons = (self._reason(*place, count) for place, count in histogram.counts.items())
        return ReasonCounts(tuple(reasons), histogram.overflow)

    def _reason(self, number: int | None, function: str, count: int) -> Reason:
        """The format lacks the reasons of subsystems such as Open vSwitch."""
        name = "" if number is None else (self.names or {}).get(number, f"reason {number}")
        meaning = meaning_of(name, function)
        return Reason(name, function, count, meaning.stage, meaning.kind, meaning.words)


async def find_tracer(transport: Transport) -> HistogramTracer:
    """It only looks, as root. A kernel that cannot trace raises, and the error says why."""
    folder = await _usable_folder(transport)
    event_format = Run(("cat", f"{folder}/{trace.EVENT}/format"), root=True)
    histograms = Run(("test", "-e", f"{folder}/{trace.EVENT}/hist"), root=True)
    replies = (await transport.ask([event_format, histograms])).replies
    if not replies[event_format].ok:
        raise HostError(f"The kernel's event skb:kfree_skb cannot be read: {_said(replies[event_format])}.")
    if not replies[histograms].ok:
        raise HostError("This kernel cannot count its drops: it was built without CONFIG_HIST_TRIGGERS.")
    return HistogramTracer(transport, folder, reason_names(replies[event_format].output))


async def _usable_folder(transport: Transport) -> str:
    answers = await transport.ask([trace.MOUNTS, _LOCKDOWN])
    if "[confidentiality]" in answers.files.get(_LOCKDOWN.pattern, ""):
        raise HostError("The kernel is locked down for confidentiality, which forbids tracing.")
    if not (mounts := trace.mounted(answers)):
        usual = trace.FOLDERS[0]
        remedy = f"Outside a container, `mount -t tracefs tracefs {usual}` mounts it."
        raise HostError(f"tracefs is not mounted at {usual}, and nictune mounts nothing.", remedy)
    folder, options = next(iter(mounts.items()))
    if "ro" in options:
        raise HostError(f"{folder} is mounted read-only, as it is inside most containers.")
    return folder


def _said(reply: Reply) -> str:
    return printable(reply.output).strip().rpartition(": ")[2][:200] or f"exit status {reply.status}"
