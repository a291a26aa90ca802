"""A card's PCIe link as it was trained, beside what the card can do. Shown only."""

import re
from collections.abc import Iterator

from nictune.backends.linux.nics import NET
from nictune.backends.transports.requests import Answers, Read
from nictune.backends.tunables.base import Tunable
from nictune.core.host.host import Host, NicKind
from nictune.core.host.settings import Fixed, Setting

_FILES = {"link": "current_link", "capable": "max_link"}
_ABOUT = {
    "link": "The speed and lanes that card and slot agreed on. All of the card's ports share them.",
    "capable": "The fastest PCIe link that the card can use, in a slot that offers it.",
}


def gigabits(link: str) -> float:
    """A link such as `8 GT/s x4` carries this much each way, after line coding."""
    rate, _, lanes = link.partition(" GT/s x")
    return float(rate) * int(lanes) * (8 / 10 if float(rate) < 8 else 128 / 130)


class Slot(Tunable):
    kind = "pcie"

    def subjects(self, host: Host) -> list[str]:
        return [nic.name for nic in host.nics if nic.kind is NicKind.PORT]

    def requests(self, host: Host, subject: str) -> list[Read]:
        names = (f"{file}_{part}" for file in _FILES.values() for part in ("speed", "width"))
        return [Read(f"{NET}/{subject}/device/{name}") for name in names]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        for name, file in _FILES.items():
            path = f"{NET}/{subject}/device/{file}"
            rate = re.match(r"([1-9][0-9]{0,2}(?:\.[0-9])?) GT/s", answers.files.get(f"{path}_speed", ""))
            lanes = answers.number(f"{path}_width")
            if rate and lanes and 0 < lanes <= 32:  # a virtual function reads Unknown, and 0 or 255
                value = f"{float(rate[1]):g} GT/s x{lanes}"
                key = f"{subject}/{self.kind}/{name}"
                yield Setting(key, value, Fixed("hardware"), _ABOUT[name], self.kind, subject)
