"""Receive-side scaling: which fields are hashed, and which queues the hash can choose."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ....core.host import Host, Nic
from ....core.plan import Run, Step
from ....core.settings import Change, Pattern, Risk, Setting, Values
from ...transports.requests import Answers
from ...tunable import Tunable, last_part, risks_of, was
from .. import ethtool
from .port import PortTunable

DEFAULT = "default"
_SPREAD = Pattern(r"default|equal [1-9][0-9]{0,3}|weight( [0-9]{1,4})+", "default, equal N, weight A B ...")
_SPREAD_ABOUT = (
    "How flows are shared among the receive queues. Leaving queues out keeps their CPUs free for other work; "
    "any table but the default counts as user-set and blocks lowering the channels below it."
)
_FIELDS = Pattern(r"(?=.)m?v?t?s?d?f?n?", "sd, or sdfn with ports")
_FIELDS_ABOUT = (
    "What UDP flows are hashed on. With ports (sdfn), traffic between two hosts reaches many queues, "
    "but the fragments of a large datagram can arrive out of order."
)


def spread_key(nic: str) -> str:
    return f"{nic}/rss/spread"


def queues_used(spread: str) -> int | None:
    """How many queues a table reaches, where its value says."""
    kind, *numbers = spread.split()
    return int(numbers[0]) if kind == "equal" else len(numbers) if kind == "weight" else None


def is_even(spread: str, rings: int) -> bool:
    kind, *weights = spread.split()
    return kind == DEFAULT or (kind == "weight" and len(weights) == rings and len(set(weights)) == 1)


def make_room(host: Host, nic: str, rings: int) -> Iterator[Step]:
    """The kernel refuses to drop queues that a user-set table points at, and will not say if it is one."""
    spread = host.value(spread_key(nic)) or DEFAULT
    if (queues_used(spread) or 0) > rings:
        (step,) = Spread().steps(
            host, nic, [Change(spread_key(nic), spread, DEFAULT)], {spread_key(nic): DEFAULT}
        )
        yield replace(step, remark="frees the queues that go from the RSS table")


class Spread(PortTunable):
    kind, query = "rss", ("-x",)

    def parse(self, nic: Nic, text: str) -> Iterator[Setting]:
        if table := ethtool.parse_rss_table(text):
            spread = table.spread()
            risks = (Risk.NO_UNDO,) if spread == "custom" else ()
            setting = Setting(
                spread_key(nic.name), spread, _SPREAD, _SPREAD_ABOUT, self.kind, nic.name, risks
            )
            yield replace(setting, summary=spread == "custom")  # ethtool cannot write such a table back

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        command = Run(("ethtool", "-X", subject, *wanted[spread_key(subject)].split()))
        yield Step(command, tuple(changes), was(changes), risks_of(host, changes), nic=subject)


class HashFields(Tunable):
    kind = "rss-fields"

    def subjects(self, host: Host) -> list[str]:
        return [name for name in Spread().subjects(host) if host.nic(name).rx_rings > 1]

    def requests(self, host: Host, subject: str) -> list[Run]:
        return [Run(("ethtool", "-n", subject, "rx-flow-hash", flow)) for flow in ("udp4", "udp6")]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        for query in self.requests(host, subject):
            if fields := ethtool.parse_hash_fields(answers.output(query)):
                yield Setting(
                    f"{subject}/rss/{query.argv[-1]}", fields, _FIELDS, _FIELDS_ABOUT, self.kind, subject
                )

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        for change in changes:
            command = Run(
                ("ethtool", "-N", subject, "rx-flow-hash", last_part(change.key), wanted[change.key])
            )
            yield Step(command, (change,), was([change]), nic=subject)
