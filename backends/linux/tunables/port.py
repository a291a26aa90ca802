"""The settings of a physical port, and what its driver loses when a change restarts the device."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from nictune.backends.linux import ethtool
from nictune.backends.linux.drivers import driver_named
from nictune.backends.linux.nics import NET
from nictune.backends.transports.requests import Answers, Read
from nictune.backends.tunables.base import Tunable, last_part, risks_of, was
from nictune.core.change.command import Run
from nictune.core.change.plan import Step
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.host.settings import ON_OFF, Change, Fixed, Integers, Legal, Risk, Setting, Values
from nictune.core.search.factors import Kind, Variable

from . import threads

_MOSTLY_LIVE = ("rss", "rss-fields", "gro")


def reset_risk(nic: Nic, kind: str) -> tuple[Risk, ...]:
    driver = driver_named(nic.driver)
    resets = kind in driver.restarts if kind in _MOSTLY_LIVE else kind not in driver.live
    return (Risk.RESETS_LINK,) if resets else ()


def lost_on_reopen(host: Host, nic: Nic, risks: Sequence[Risk]) -> tuple[str, ...]:
    """A driver that restarts the device resets the keys that match these patterns."""
    if Risk.RESETS_LINK not in risks:
        return ()
    pins = () if driver_named(nic.driver).keeps_pins else (f"{nic.name}/*/cpus", f"{nic.name}/*/xps")
    return (*pins, *threads.lost_with_queues(host, nic.name))


def ethtool_step(host: Host, nic: str, changes: Sequence[Change], flag: str, *arguments: str) -> Step:
    command, risks = Run.for_nic(("ethtool", flag), nic, arguments), risks_of(host, changes)
    return Step(command, tuple(changes), was(changes), risks, lost_on_reopen(host, host.nic(nic), risks), nic)


class PortTunable(Tunable):
    """One ethtool query shows its settings, and one ethtool command changes them."""

    query: tuple[str, ...]  # the flag that shows; in capitals, it changes

    @abstractmethod
    def parse(self, nic: Nic, text: str) -> Iterable[Setting]: ...

    def subjects(self, host: Host) -> list[str]:
        return [nic.name for nic in host.nics if nic.kind is NicKind.PORT and "ethtool" in host.tools]

    def requests(self, host: Host, subject: str) -> list[Run]:
        return [Run(("ethtool", *self.query, subject))]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterable[Setting]:
        return self.parse(host.nic(subject), answers.output(self.requests(host, subject)[0]))

    def prefix(self, nic: Nic) -> str:
        return f"{nic.name}/{self.kind}"

    def setting(self, nic: Nic, name: str, value: str | None, legal: Legal, about: str) -> Setting:
        risks = () if isinstance(legal, Fixed) else self.risks(nic, name)
        return Setting(f"{self.prefix(nic)}/{name}", value, legal, about, self.kind, nic.name, risks)

    def risks(self, nic: Nic, name: str) -> tuple[Risk, ...]:
        return reset_risk(nic, self.kind)

    def argument(self, value: str) -> str:
        return value

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        yield self.step(host, subject, changes)

    def step(self, host: Host, subject: str, changes: Sequence[Change]) -> Step:
        """One command makes all the changes, so that the link is reset once at most."""
        pairs = (word for c in changes for word in (last_part(c.key), self.argument(c.new or "")))
        step = ethtool_step(host, subject, changes, self.query[0].upper(), *pairs)
        return replace(step, disturbs=(f"{self.prefix(host.nic(subject))}/*", *step.disturbs))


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


_PCIE_FILES = {"link": "current_link", "capable": "max_link"}
_PCIE_ABOUT = {
    "link": "The speed and lanes that card and slot agreed on. All of the card's ports share them.",
    "capable": "The fastest PCIe link that the card can use, in a slot that offers it.",
}


def gigabits(link: str) -> float:
    """A link such as `8 GT/s x4` carries this much each way, after line coding."""
    rate, _, lanes = link.partition(" GT/s x")
    return float(rate) * int(lanes) * (8 / 10 if float(rate) < 8 else 128 / 130)


class Slot(Tunable):
    """It shows a card's PCIe link as it was trained, beside what the card can do."""

    kind = "pcie"

    def subjects(self, host: Host) -> list[str]:
        return [nic.name for nic in host.nics if nic.kind is NicKind.PORT]

    def requests(self, host: Host, subject: str) -> list[Read]:
        names = (f"{file}_{part}" for file in _PCIE_FILES.values() for part in ("speed", "width"))
        return [Read(f"{NET}/{subject}/device/{name}") for name in names]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        for name, file in _PCIE_FILES.items():
            path = f"{NET}/{subject}/device/{file}"
            rate = re.match(r"([1-9][0-9]{0,2}(?:\.[0-9])?) GT/s", answers.files.get(f"{path}_speed", ""))
            lanes = answers.number(f"{path}_width")
            if rate and lanes and 0 < lanes <= 32:  # a virtual function reads Unknown, and 0 or 255
                value = f"{float(rate[1]):g} GT/s x{lanes}"
                key = f"{subject}/{self.kind}/{name}"
                yield Setting(key, value, Fixed("hardware"), _PCIE_ABOUT[name], self.kind, subject)
