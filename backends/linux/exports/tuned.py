"""A profile for tuned, and what the active profile sets already."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from nictune.backends.linux import planner
from nictune.backends.linux.nics import NET
from nictune.backends.site import Claim, Export, Keeping, Sections, Writer, remarks
from nictune.core.change.command import Write
from nictune.core.host.cpulist import format_list, parse_mask
from nictune.core.host.host import Host, NicKind

from .common import by_port, coalescing_caveats, port_part, sysctls
from .sysctl import module_caveats

PROFILE = "nictune"
FOLDERS = ("/etc/tuned/profiles", "/etc/tuned", "/usr/lib/tuned/profiles", "/usr/lib/tuned")
_LISTS = {
    "channels": "channels",
    "ring": "ring",
    "offload": "features",
    "coalesce": "coalesce",
    "pause": "pause",
}
_SINGLE = ("mtu", "txqueuelen")
# Given rx or tx channels, it may set combined ones instead.
_IN_NET = r"channels/combined|ring/(rx|tx|rx-mini|rx-jumbo)|(offload|coalesce|pause)/[\w-]+|mtu|txqueuelen"
_IN_SYSFS = r"[rt]x[0-9]+/(rps|rfs|xps)|napi/(defer|flush-timeout)"
_STEERING = {"rps_cpus": "rps", "xps_cpus": "xps", "rps_flow_cnt": "rfs"}
_COALESCING = r"adaptive-[rt]x|[rt]x-(usecs|frames?)(-irq|-low|-high)?|pkt-rate-(low|high)"
_COALESCING += "|sample-interval|stats-block-usecs"


def _holds(keeping: Keeping, key: str) -> bool:
    nic, part = port_part(keeping.host, key)
    if not re.fullmatch(r"[\w./-]+", key):  # it has globs, variables and remarks of its own
        return False
    if part.startswith("coalesce/"):
        return nic not in keeping.site.beyond_tuned and bool(re.fullmatch(f"coalesce/({_COALESCING})", part))
    return key.startswith("sysctl/net.") or bool(re.fullmatch(f"{_IN_NET}|{_IN_SYSFS}", part))


def render(keeping: Keeping) -> str:
    site, values = keeping.site, sysctls(keeping)
    main = {"summary": "Network tuning exported by nictune", "include": ", ".join(site.tuned_profiles)}
    ports = {f"net_{nic}": _net(site.tuned_sections, nic, own) for nic, own in by_port(keeping).items()}
    sections = {"main": main, **ports, "sysctl": values, "sysfs": _sysfs(keeping)}
    head = remarks(
        f"Save as {site.tuned_folder}/{PROFILE}/tuned.conf. Then: tuned-adm profile {PROFILE}",
        *module_caveats(values),
        *coalescing_caveats(keeping),
    )
    body = (
        f"[{name}]\n" + "".join(f"{option}={text}\n" for option, text in options.items() if text)
        for name, options in sections.items()
        if options
    )
    return head + "\n".join(body) + keeping.record


def _net(inherited: Sections, nic: str, values: dict[str, str]) -> dict[str, str]:
    """A NIC goes to one section only. So ours comes first, and repeats the one that had the NIC."""
    if not (values := {part: value for part, value in values.items() if re.fullmatch(_IN_NET, part)}):
        return {}
    options = dict(_section_of(inherited, nic))
    for part, value in values.items():
        kind, _, name = part.partition("/")
        earlier = options.get(_LISTS.get(kind, ""), "") if kind != "channels" else ""
        options[_LISTS.get(kind, kind)] = f"{earlier} {name} {value}".strip()
    kept = {name: text for name, text in options.items() if name not in ("type", "devices", "priority")}
    # Its dynamic tuning would slow an idle link down.
    return {
        "type": "net",
        "devices": nic,
        "priority": "-1",
        "dynamic": "false" if not _section_of(inherited, nic) else "",
        **kept,
    }


def _sysfs(keeping: Keeping) -> dict[str, str]:
    steps = planner.ordered_steps(keeping.host, keeping.values, everything=True)
    writes = (step.command for step in steps if isinstance(step.command, Write))
    return {write.path: write.text for write in writes}


def _of_type(sections: Sections, kind: str) -> Iterator[dict[str, str]]:
    for name, options in sections.items():
        if options.get("type", name) == kind and options.get("enabled", "1").lower() not in ("0", "false"):
            yield options


def _section_of(sections: Sections, nic: str) -> dict[str, str]:
    def takes(options: dict[str, str]) -> bool:
        rules = re.split(r"\s*[,;]\s*|\s+", options.get("devices", "*"))
        wanted = [rule for rule in rules if not rule.startswith("!")] or ["*"]
        barred = [rule[1:] for rule in rules if rule.startswith("!")]
        return any(fnmatchcase(nic, rule) for rule in wanted) and not any(fnmatchcase(nic, r) for r in barred)

    def priority(options: dict[str, str]) -> int:
        return int(text) if re.fullmatch(r"-?[0-9]{1,9}", text := options.get("priority", "0")) else 0

    return next(filter(takes, sorted(_of_type(sections, "net"), key=priority)), {})


def can_read_coalescing(listing: str) -> bool:
    """tuned sets no coalescing at all on a port whose `ethtool -c` has a line that it does not know."""
    labels = re.findall(r"(?m)^([a-z][\w-]*):", listing)
    return all(re.fullmatch(_COALESCING, label) for label in labels)


def claims(host: Host, profile: str, sections: Sections) -> Iterator[Claim]:
    writer = Writer(f"tuned's profile {profile}", "at boot and when tuned restarts", "tuned")
    for key, text in _set_by(host, sections):
        yield Claim(writer, key, "" if "${" in text else " ".join(text.strip("\"'").split()))
    # Only the boot script, which runs after tuned, holds these.
    writer = Writer(writer.name, writer.when, "script")
    if any(options.get("banned_cpus") for options in _of_type(sections, "irqbalance")):
        yield Claim(writer, "*/*/ban", "off")  # it restarts irqbalance
    isolates = any(options.get("isolated_cores") for options in _of_type(sections, "scheduler"))
    if isolates or any(options.get("affinity") for options in _of_type(sections, "irq")):
        yield from (Claim(writer, queue.cpus_key, "") for queue in host.queues)
    for governor in filter(None, (options.get("governor") for options in _of_type(sections, "cpu"))):
        yield Claim(writer, "cpu/*/governor", "" if "|" in governor else governor)


def _set_by(host: Host, sections: Sections) -> Iterator[tuple[str, str]]:
    for options in _of_type(sections, "sysctl"):
        yield from ((f"sysctl/{name}", text) for name, text in options.items() if name.startswith("net."))
    for nic in (nic.name for nic in host.nics if nic.kind is NicKind.PORT):
        options = _section_of(sections, nic)
        yield from ((f"{nic}/{name}", options[name]) for name in _SINGLE if name in options)
        for kind, option in _LISTS.items():
            words = re.findall(r"\$\{\S*\}|[^\s:;,]+", options.get(option, ""))
            pairs = dict(zip(words[::2], words[1::2], strict=False))
            yield from ((f"{nic}/{kind}/{name}", text) for name, text in pairs.items())
    for path, text in (pair for options in _of_type(sections, "sysfs") for pair in options.items()):
        if found := re.fullmatch(rf"{NET}/([^/]+)/queues/([rt]x)-?([^/]*)/({'|'.join(_STEERING)})", path):
            is_mask = found[4].endswith("cpus") and re.fullmatch(r"[0-9a-fA-F][0-9a-fA-F,]*", text)
            key = f"{found[1]}/{found[2]}{found[3]}/{_STEERING[found[4]]}"
            yield key, format_list(parse_mask(text)) if is_mask else text


TUNED = Export(
    "tuned profile",
    "Adds to the active profile. It holds no pins.",
    "tuned.conf",
    render,
    installed_as=tuple(f"{folder}/{PROFILE}/tuned.conf" for folder in FOLDERS[:2]),
    holds=_holds,
)
