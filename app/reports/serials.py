"""The serial numbers, and the like, in what was gathered for a vendor. A mask hides them."""

import re
from collections.abc import Iterator

from nictune.core.host.evidence import Evidence

_LABELS = (
    r"serial(?:[ _-]?(?:number|num|no))?|s/n|sn|(?:node|port|sys_image)?[ _]?guid|uuid|wwpn|wwnn"
    r"|manufacture id|network address|machine id|switchid|portid|(?:node|partition) name"
)
_LABELLED = re.compile(rf"(?i)(?<![a-z0-9])(?:{_LABELS})(?![a-z0-9\]])[ .:=#]+(\w[\w:./-]*\w)")
# After a colon or a row of dots, a value can have spaces, or be a plain word.
_FIELD = re.compile(rf"(?im)(?<![a-z0-9])(?:{_LABELS}) *(?::|\.{{2,}}) *(\w(?:.{{0,62}}\w)?)\W*$")
_NO_VALUE = re.compile(r"(?i)unknown|none|not \w+|n/a|[0:-]+")
_OTHERS = (
    re.compile(r"\bU\w{4}\.\w{3}\.(\w{4,})"),  # in a location code of IBM's
    re.compile(r"\[(?:V[0-9A-Z]|Y[0-9A-Z])\] [^:]*: (\S{8,})"),  # a vendor's own field of a card's data
    re.compile(r"(?i)\b([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b"),
    # Any run of octets: a MAC with dashes, an InfiniBand address, a hash key.
    re.compile(r"(?i)(?<![\w:-])((?:[0-9a-f]{2}[:-]){6,}[0-9a-f]{2}|(?:[0-9a-f]{2}-){5}[0-9a-f]{2})\b"),
)
_MAC = re.compile(r"(?i)\b[0-9a-f]{2}(?::[0-9a-f]{2}){5}\b")
_SHORTEST = 4


def serials_in(evidence: Evidence) -> Iterator[str]:
    tables = (evidence.system, *evidence.cards.values())
    outputs = (*evidence.outputs, *filter(None, [evidence.log]))
    yield from (fact for facts in tables for name, fact in facts.items() if "serial" in name.lower())
    texts = [f"{name}: {fact}" for facts in tables for name, fact in facts.items()]
    for text in (*texts, *evidence.unread, *(line for output in outputs for line in output.lines)):
        yield from serials_in_text(text)


def serials_in_text(text: str) -> Iterator[str]:
    """A word without a digit or a capital is prose, as in "serial number unknown"."""
    found = (each[1] for pattern in (_LABELLED, *_OTHERS) for each in pattern.finditer(text))
    yield from (
        serial for serial in found if len(serial) >= _SHORTEST and re.search("[1-9]|[A-Z]{2}", serial)
    )
    yield from (
        each for each in _FIELD.findall(text) if len(each) >= _SHORTEST and not _NO_VALUE.fullmatch(each)
    )
    # Some drivers log a MAC without its colons too.
    yield from (mac.replace(":", "") for mac in _MAC.findall(text) if mac.strip("0:") and mac.strip("fF:"))
