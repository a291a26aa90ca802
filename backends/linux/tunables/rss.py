"""Receive-side scaling: which fields are hashed, and which queues the hash can choose."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from nictune.backends.linux import ethtool
from nictune.backends.transports.requests import Answers
from nictune.backends.tunables.base import Tunable, last_part
from nictune.core.change.command import Run
from nictune.core.change.plan import Step
from nictune.core.errors import InputError
from nictune.core.host.host import Host, Nic
from nictune.core.host.settings import Change, Pattern, Risk, Setting, Values
from nictune.core.search.factors import Kind

from .port import PortTunable, ethtool_step, reset_risk

DEFAULT = "default"
# On 82599 and X540 the default table ends at 16 queues. On kernels from before May 2023 it
# reads like a user's, and `ethtool -X default` is refused while there are more.
CAPPED = "equal 16"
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
    kind, *numbers = spread.split()
    return int(numbers[0]) if kind == "equal" else len(numbers) if kind == "weight" else None


def weights(spread: str, rings: int) -> list[int]:
    """The list is empty for a table that could not be written back as it is."""
    kind, *numbers = spread.split() or [""]
    if kind == "weight":
        return list(map(int, numbers))
    return (
        [1] * rings
        if kind == DEFAULT
        else [1] * int(numbers[0])
        if kind == "equal" and spread != CAPPED
        else []
    )


def is_even(spread: str, rings: int) -> bool:
    kind, *weights = spread.split()
    return kind == DEFAULT or (kind == "weight" and len(weights) == rings and len(set(weights)) == 1)


def as_read_back(host: Host, wanted: Values) -> Values:
    """An equal spread over every queue makes the default table, and nothing tells the two apart."""
    whole = {spread_key(nic.name): f"equal {nic.rx_rings}" for nic in host.nics}
    return {key: DEFAULT if whole.get(key) == value else value for key, value in wanted.items()}


def around_channels(host: Host, nic: str, wanted: Values, channels: Step) -> list[Step]:
    """Steps around a change of channels take a user-set table out of its way.

    The kernel refuses to drop queues that such a table points at, and will not say if it is one. mlx5 and
    bnxt_en can refuse to add queues too.
    """
    key, rings = spread_key(nic), host.nic(nic).rx_rings
    spread = host.value(key) or DEFAULT
    too_wide = (queues_used(spread) or 0) > rings

    def to(old: str, new: str, remark: str) -> Step:
        return replace(Spread().step(host, nic, [Change(key, old, new)]), remark=remark)

    def resetting(step: Step) -> Step:
        return replace(step, disturbs=(*step.disturbs, key))

    frees = "frees the queues that go from the RSS table"
    if spread == CAPPED and too_wide:
        narrow = f"equal {rings}"
        return [to(spread, narrow, frees), channels, resetting(to(narrow, DEFAULT, "hands the table back"))]
    if too_wide:
        return [to(spread, DEFAULT, frees), resetting(channels)]
    if spread not in (DEFAULT, CAPPED, wanted.get(key, spread)):
        return [to(spread, DEFAULT, "lets the driver resize the RSS table"), resetting(channels)]
    return [resetting(channels)]


class Spread(PortTunable):
    kind, query = "rss", ("-x",)
    searched_as = Kind.QUEUES

    def check(self, host: Host, setting: Setting, value: str) -> None:
        if (queues_used(value) or 0) > (rings := host.nic(setting.subject).rx_rings):
            cause = f"{setting.key}: {value} needs more than the {rings} receive queues."
            raise InputError(cause, "Name fewer.")

    def parse(self, nic: Nic, text: str) -> Iterator[Setting]:
        if table := ethtool.parse_rss_table(text):
            setting = self.setting(nic, "spread", table.spread(), _SPREAD, _SPREAD_ABOUT)
            if setting.value == "custom":  # ethtool cannot write such a table back
                setting = replace(setting, summary=True, risks=(*setting.risks, Risk.NO_UNDO))
            yield setting

    def step(self, host: Host, subject: str, changes: Sequence[Change]) -> Step:
        return ethtool_step(host, subject, changes, "-X", *(changes[0].new or "").split())


class HashFields(Tunable):
    kind, searched_as = "rss-fields", Kind.QUEUES

    def subjects(self, host: Host) -> list[str]:
        return [name for name in Spread().subjects(host) if host.nic(name).rx_rings > 1]

    def requests(self, host: Host, subject: str) -> list[Run]:
        return [Run(("ethtool", "-n", subject, "rx-flow-hash", flow)) for flow in ("udp4", "udp6")]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        for query in self.requests(host, subject):
            if fields := ethtool.parse_hash_fields(answers.output(query)):
                key, risks = f"{subject}/rss/{query.argv[-1]}", reset_risk(host.nic(subject), self.kind)
                yield Setting(key, fields, _FIELDS, _FIELDS_ABOUT, self.kind, subject, risks)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        for change in changes:
            flow = last_part(change.key)
            yield ethtool_step(host, subject, [change], "-N", "rx-flow-hash", flow, wanted[change.key])
