"""The settings of a physical port that one ethtool query shows and one ethtool command changes."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from nictune.backends.linux import ethtool
from nictune.backends.transports.requests import Answers
from nictune.backends.tunables.base import Tunable, last_part, risks_of, was
from nictune.core.change.command import Run
from nictune.core.change.plan import Step
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.host.settings import ON_OFF, Change, Fixed, Integers, Legal, Risk, Setting, Values
from nictune.core.search.factors import Variable
from nictune.core.search.result import Kind

from .resets import lost_on_reopen, reset_risk


class PortTunable(Tunable):
    query: tuple[str, ...]  # the flag that shows; in capitals, it changes

    @abstractmethod
    def parse(self, nic: Nic, text: str) -> Iterable[Setting]: ...

    def subjects(self, host: Host) -> list[str]:
        return [nic.name for nic in host.nics if nic.kind is NicKind.PORT and "ethtool" in host.tools]

    def requests(self, host: Host, subject: str) -> list[Run]:
        return [Run(("ethtool", *self.query, subject))]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterable[Setting]:
        return self.parse(host.nic(subject), answers.output(self.requests(host, subject)[0]))

    def setting(self, nic: Nic, name: str, value: str | None, legal: Legal, about: str) -> Setting:
        risks = () if isinstance(legal, Fixed) else self.risks(nic, name)
        return Setting(f"{nic.name}/{self.kind}/{name}", value, legal, about, self.kind, nic.name, risks)

    def risks(self, nic: Nic, name: str) -> tuple[Risk, ...]:
        return reset_risk(nic, self.kind)

    def argument(self, value: str) -> str:
        return value

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        yield self.step(host, subject, changes)

    def step(self, host: Host, subject: str, changes: Sequence[Change]) -> Step:
        """One command makes all the changes, so that the link is reset once at most."""
        pairs = (word for c in changes for word in (last_part(c.key), self.argument(c.new or "")))
        risks = risks_of(host, changes)
        return Step(
            Run.for_nic(("ethtool", self.query[0].upper()), subject, pairs),
            tuple(changes),
            was(changes),
            risks,
            disturbs=(f"{subject}/{self.kind}/*", *lost_on_reopen(host.nic(subject), risks)),
            nic=subject,
        )


class Rings(PortTunable):
    kind, query = "ring", ("-g",)
    searched_as = Kind.RINGS

    def variables(self, host: Host, nic: Nic) -> list[Variable]:
        return [Variable(Kind.RINGS, nic.name, (f"{nic.name}/ring/rx",))]

    def parse(self, nic: Nic, text: str) -> Iterator[Setting]:
        about = (
            "Packets that can wait for the CPU. Too few drops bursts; too many adds latency and spills out "
            "of the cache. Drivers may round the size."
        )
        for name, (now, most) in ethtool.parse_limits(text).items():
            yield self.setting(nic, name, str(now), Integers(1, most), about)


class Pause(PortTunable):
    kind, query = "pause", ("-a",)

    def parse(self, nic: Nic, text: str) -> Iterator[Setting]:
        about = (
            "Pause frames avoid drops by stopping the whole link, so one slow queue holds up every flow. "
            "While autoneg is on, the link partner has a say in rx and tx."
        )
        fields = ethtool.parse_fields(text)
        for name, field in (("autoneg", "autonegotiate"), ("rx", "rx"), ("tx", "tx")):
            if fields.get(field) in ON_OFF.values:
                yield self.setting(nic, name, fields[field], ON_OFF, about)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        step = self.step(host, subject, changes)
        autoneg = f"{subject}/{self.kind}/autoneg"
        if wanted.get(autoneg, host.value(autoneg)) == "on" and any(c.key != autoneg for c in changes):
            caveat = f"autoneg is on, so the link partner may overrule this: also set {autoneg}=off"
            step = replace(step, remark=f"{step.remark}; {caveat}")
        yield step


_LINK_FIELDS = {
    "speed": "speed",
    "duplex": "duplex",
    "autoneg": "auto-negotiation",
    "autoneg-supported": "supports-auto-negotiation",
    "medium": "port",
}


class LinkSettings(PortTunable):
    kind, query = "link", ()

    def parse(self, nic: Nic, text: str) -> Iterator[Setting]:
        about = "Agreed with the switch. Leave auto-negotiation on: a mismatch looks like random loss."
        fields = ethtool.parse_fields(text)
        for name, field in _LINK_FIELDS.items():
            if value := fields.get(field):
                known = None if value.startswith("Unknown") else value
                yield self.setting(nic, name, known, Fixed("shown only"), about)
