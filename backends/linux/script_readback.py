"""The lines with which a script reads settings back. They call the functions of script_readback.sh."""

import shlex
from collections.abc import Iterator, Mapping

from nictune.backends.tunables.base import last_part, queue_of_key
from nictune.core.display.text import printable
from nictune.core.host.cpulist import format_mask, parse_list
from nictune.core.host.host import Host
from nictune.core.host.keys import split_key
from nictune.core.host.settings import Cpus, Integers, Setting, Values

from .finders import finder
from .nics import NET
from .tunables import TUNABLES, irqbalance, sysctl, threads
from .tunables.napi import NapiFile
from .tunables.offloads import shown_as
from .tunables.power import CpuFile, IdleState
from .tunables.steering import Steering

Words = Mapping[str, str]  # what stands for each NIC in a script

_ETHTOOL = {
    "channels": "-l",
    "ring": "-g",
    "coalesce": "-c",
    "pause": "-a",
    "offload": "-k",
    "flag": "--show-priv-flags",
}
_FILES = {"mtu": "mtu", "txqueuelen": "tx_queue_len", "bond": "bonding/xmit_hash_policy"}
_OTHERS = ("affinity", "rps", "rfs", "xps", "rss", "rss-fields", "sysctl", "process", "irqbalance")
_KNOBS = ("threaded", "defer", "flush-timeout", "thread", "governor", "wake-latency", "idle")


def is_read_back(setting: Setting, at_boot: bool) -> bool:
    """Only ethtool's status says too little for a boot script, which lets the host adjust a value."""
    return setting.kind in _ETHTOOL or (not at_boot and setting.kind in (*_FILES, *_OTHERS, *_KNOBS))


def checks(host: Host, values: Values, words: Words, at_boot: bool) -> Iterator[str]:
    settings = [host.settings[key] for key in values if is_read_back(host.settings[key], at_boot)]
    asked = None
    for setting in sorted(settings, key=lambda setting: (setting.kind, setting.subject)):
        if setting.kind in _ETHTOOL and asked != (setting.kind, setting.subject):
            asked = setting.kind, setting.subject
            yield f"ask_ethtool {_ETHTOOL[setting.kind]} {words[setting.subject]}"
        yield _check(host, setting, values[setting.key], words, at_boot)


def _check(host: Host, setting: Setting, value: str, words: Words, at_boot: bool) -> str:
    key = shlex.quote(printable(setting.key))
    if setting.kind == "rss":
        return f"{table_is(words[setting.subject], value)} || failed {key}"
    reader, expected = _reader(host, setting, value, words)
    if at_boot and isinstance(setting.legal, Integers):
        return f"{reader}; expect_about {shlex.join([expected, setting.value or ''])} {key}"
    line = f"{reader}; expect {shlex.quote(expected)} {key}"
    return f"if [ -e {path} ]; then {line}; fi" if (path := _transient_path(host, setting, words)) else line


def table_is(nic_word: str, spread: str) -> str:
    return f"table_is {nic_word} {shlex.join(spread.split())}"


def _transient_path(host: Host, setting: Setting, words: Words) -> str | None:
    """A thread or a virtual interface may be gone by then, and has nothing to restore."""
    if setting.kind == "process":
        return _thread(setting)
    before, name, _ = split_key(setting.key)
    nic = host.find_nic(name)
    if nic and nic.of_container and name in words and not before:
        return f"{NET}/{words[name]}/ifindex"
    return _sysctl_file(setting, words) if before and nic and not nic.bus else None


def _reader(host: Host, setting: Setting, value: str, words: Words) -> tuple[str, str]:
    """The pair holds the command that sets `$now`, and the value as that command spells it."""
    kind, nic, tunable = setting.kind, words.get(setting.subject, ""), TUNABLES[setting.kind]
    if kind in _ETHTOOL:
        return _field(setting), value.translate(str.maketrans("()", "[]", " "))
    if kind in _FILES:
        return f"words_in {NET}/{nic}/{_FILES[kind]}; now=${{now%% *}}", value
    if isinstance(tunable, Steering):
        file = f"{NET}/{nic}/queues/{tunable.way}-{setting.key.split('/')[1][2:]}/{tunable.file}"
        if isinstance(setting.legal, Cpus):
            return f"mask_in {file}", format_mask(parse_list(value)).replace(",", "")
        return f"words_in {file}", value
    if kind == "affinity":
        return f"cpus_at {shlex.quote(value)} {nic} {finder(host, queue_of_key(host, setting.key))}", value
    if isinstance(tunable, NapiFile):
        return f"words_in {NET}/{nic}/{tunable.file}", tunable.written(value)
    if isinstance(tunable, CpuFile):
        return f"words_in {tunable.path(setting.key)}", tunable.written(value)
    if isinstance(tunable, IdleState):
        return f"words_in {setting.subject}/disable", tunable.written(value)
    if kind == "thread":
        return f"polled_on {shlex.quote(value)} {threads.script_words(host, setting.key, nic)}", value
    if kind == "rss-fields":
        return f"hash_fields {nic} {last_part(setting.key)}", value
    if kind == "process":
        return f"thread_cpus {_thread(setting)}", value
    if setting.key == irqbalance.KEY:
        return f"service_state {value}", value
    return f"words_in {_sysctl_file(setting, words)}", value


def _field(setting: Setting) -> str:
    name = last_part(setting.key)
    if name in ("adaptive-rx", "adaptive-tx"):  # they share a line
        return "field adaptiverx; " + ("now=${now%tx:*}" if name == "adaptive-rx" else "now=${now#*tx:}")
    if setting.kind == "offload":
        name = shown_as(name)
    spellings = (name, name.replace("-frames-", "-frame-"), name.replace("-buf-", "-buff-"))
    labels = ["autonegotiate"] if name == "autoneg" else [each.lower().replace("-", "") for each in spellings]
    return shlex.join(["field", *dict.fromkeys(labels)])


def _thread(setting: Setting) -> str:
    return f"/proc/{setting.subject}/task/{last_part(setting.key).partition('thread-')[2] or setting.subject}"


def _sysctl_file(setting: Setting, words: Words) -> str:
    return sysctl.script_path(setting.key, words.get(split_key(setting.key)[1]))
