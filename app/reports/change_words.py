"""Changed settings as sentences, for a reader who does not know their keys."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from nictune.core.display.text import counted, listed, natural
from nictune.core.host.host import queue_named_in
from nictune.core.host.keys import BALANCER, cpu_named_in, is_boot_key, names_cpus, running_key
from nictune.core.host.settings import Change

from .comparison import values_together

_MOST_SENTENCES = 4
# The first pattern that fits the whole of a key counts. `{}` is whose setting it is.
_NOUNS = {
    r"process/.*/cpus": "{}",
    r".*/cpus": "the interrupts of {}",
    r".*/thread": "the polling of {}",
    r".*/ban": f"the ban that keeps {BALANCER} off {{}}",
    r".*/(rps|xps|rfs)": r"\1 for {}",
    r"[^/]+/ring/rx": "the receive ring of {}",
    r"[^/]+/ring/tx": "the transmit ring of {}",
    r"[^/]+/channels/combined": "the number of queues of {}",
    r"[^/]+/coalesce/(.+)": r"the coalescing setting \1 of {}",
    r"[^/]+/offload/(.+)": r"the offload \1 of {}",
    r"[^/]+/mtu": "the MTU of {}",
    r"[^/]+/napi/threaded": "threaded polling on {}",
    r"(?:sysctl|no|schedo)/(.+)": r"\1",
    r"cpu/[0-9]+/(.+)": r"the \1 of {}",
    r"[^/]+/(?:attr/)?(.+)": r"\1 of {}",
    r"(.*)": r"\1",
}


def change_words(changes: Iterable[Change]) -> str:
    """Settings that only came or went, as those of a new queue do, are told only if nothing else changed."""
    changes = sorted(changes, key=lambda change: natural(change.key))
    keys = {change.key for change in changes}
    told = [each for each in changes if None not in (each.old, each.new)] or changes
    groups: dict[tuple[str, bool], list[Change]] = defaultdict(list)
    for change in told:
        if not (is_boot_key(change.key) and running_key(change.key) in keys):
            groups[_noun(running_key(change.key)), is_boot_key(change.key)].append(change)
    ordered = sorted(groups.items(), key=lambda group: BALANCER in group[0][0])
    sentences = [
        f"{_sentence(noun, its)}{', from the next boot' if at_boot else ''}."
        for (noun, at_boot), its in ordered[:_MOST_SENTENCES]
    ]
    if rest := sum(len(its) for _, its in ordered[_MOST_SENTENCES:]):
        sentences.append(f"Changed {counted(rest, 'more setting')}.")
    return " ".join(sentences)


def _noun(key: str) -> str:
    found, noun = next((m, noun) for p, noun in _NOUNS.items() if (m := re.fullmatch(p, key, re.DOTALL)))
    text = found.expand(noun)
    return text[:3].upper() + text[3:] if re.match("(rps|xps|rfs) for ", text) else text


def _whose(keys: Sequence[str]) -> str:
    owners = listed(list(dict.fromkeys(key.partition("/")[0] for key in keys)), 3)
    if queue := queue_named_in(keys[0]):
        return f"{len(keys)} queues of {owners}" if keys[1:] else f"{queue.nic} {queue.name}"
    if (cpu := cpu_named_in(keys[0])) is not None:
        return f"{len(keys)} CPUs" if keys[1:] else f"CPU {cpu}"
    if owners == "process":
        return f"{len(keys)} processes" if keys[1:] else f"process {keys[0].split('/')[1]}"
    return owners


def _sentence(noun: str, changes: Sequence[Change]) -> str:
    key, what = changes[0].key, noun.replace("{}", _whose([change.key for change in changes]))
    old = values_together(key, [change.old or "absent" for change in changes])
    new = values_together(key, [change.new or "absent" for change in changes])
    if key == BALANCER and new in ("running", "stopped"):
        return f"{'Started' if new == 'running' else 'Stopped'} {what}"
    if old == new:
        return f"Rearranged {what}{f' among {_cpus(new)}' if names_cpus(key) else ''}"
    if names_cpus(key) and "none" in (old, new):
        return f"Switched off {what}" if new == "none" else f"Switched on {what}, with {_cpus(new)}"
    if names_cpus(key):
        return f"Moved {what} from {_cpus(old)} to {_cpus(new)}"
    if {old, new} == {"on", "off"}:
        return f"Switched {new} {what}"
    if re.fullmatch("[0-9]{1,20}", old) and re.fullmatch("[0-9]{1,20}", new):
        return f"{'Raised' if int(new) > int(old) else 'Lowered'} {what} from {old} to {new}"
    return f"Changed {what} from {old} to {new}"


def _cpus(text: str) -> str:
    if text.count(",") > 5 and re.fullmatch(r"[0-9,-]+", text):
        ends = (part.partition("-") for part in text.split(","))
        return f"{sum(int(last or first) - int(first) + 1 for first, _, last in ends)} CPUs"
    if text == "any":
        return "any CPU"
    return f"CPU {text}" if text.isdecimal() else f"CPUs {text}" if text[:1].isdecimal() else text
