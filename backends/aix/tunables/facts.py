"""What bears on packet rates but is set outside AIX: the partition, the firmware, and each card's slot."""

import re
from collections.abc import Iterator

from nictune.backends.aix import cpus, devices
from nictune.backends.transports.requests import Answers
from nictune.backends.tunables.base import Tunable
from nictune.core.change.command import Run
from nictune.core.display.text import printable
from nictune.core.host.host import Host, NicKind
from nictune.core.host.settings import Fixed, Setting

_PARTITION = "partition"
_PROFILE, _SPECULATION = Run(("lparstat", "-i")), Run(("lparstat", "-x"))

_ABOUT = {
    "type": "Dedicated processors give steadier packet rates than shared ones.",
    "mode": "An uncapped partition can use more than its entitlement while the pool has room.",
    "entitlement": "The processors that the partition is guaranteed.",
    "weight": "An uncapped partition's claim on spare processors. At 0 it gets none.",
    "speculation": (
        "Mitigations of speculative execution: 2 full, 1 partial, 0 none. They cost 5-7% and more at high "
        "packet rates, but IBM advises 2. Changing it takes a power-off."
    ),
    "domains": (
        "Affinity domains with CPUs or memory. Packet rates suffer from memory latency, so fewer is better; "
        "the Dynamic Platform Optimizer can repack a partition."
    ),
    "card": "The adapter's model.",
    "slot": "Slots differ in their path to the processors, so the same card can be faster in another.",
}

Fact = tuple[str, str | None, str]  # name, value, and where it is set


def parse_lparstat(text: str) -> dict[str, str]:
    return dict(re.findall(r"^(\S.*?) *: *(.*?) *$", text, re.MULTILINE))


def _partition(answers: Answers) -> Iterator[Fact]:
    profile = parse_lparstat(answers.output(_PROFILE))
    for name, label in (("type", "Type"), ("mode", "Mode"), ("entitlement", "Entitled Capacity")):
        yield name, profile.get(label), "set on the HMC"
    if (weight := profile.get("Variable Capacity Weight", "")).isdecimal():
        yield "weight", weight, "set on the HMC"
    mode = parse_lparstat(answers.output(_SPECULATION)).get("LPAR Speculative Execution Mode")
    yield "speculation", mode, "set in the firmware"
    domains = cpus.parse_domains(answers.output(cpus.DOMAINS))
    yield "domains", str(len(domains)) if domains else None, "chosen by the hypervisor"


def _card(adapter: str, answers: Answers) -> Iterator[Fact]:
    card = devices.parse_cards(answers.output(devices.card_query(adapter))).get(adapter)
    listed = devices.parse_adapters(answers.output(devices.ADAPTERS)).get(adapter)
    yield "card", f"{card.feature} {card.description}".strip() if card else listed, "hardware"
    yield "slot", card.place if card else None, "hardware"


class Facts(Tunable):
    kind = "fact"

    def subjects(self, host: Host) -> list[str]:
        return [_PARTITION, *(nic.name for nic in host.nics if nic.kind in (NicKind.PORT, NicKind.VIRTUAL))]

    def requests(self, host: Host, subject: str) -> list[Run]:
        if subject == _PARTITION:
            return [_PROFILE, _SPECULATION, cpus.DOMAINS]
        return [devices.card_query(subject), devices.ADAPTERS]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        for name, value, where in _partition(answers) if subject == _PARTITION else _card(subject, answers):
            shown = printable(value) if value else None
            yield Setting(f"{subject}/{name}", shown, Fixed(where), _ABOUT[name], self.kind, subject)
