"""What a vendor's support asks for about a Linux host. Every request only looks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import NOT_FOUND, UNRECORDED, Answers, Read, Reply, Request
from nictune.core.change.command import Run
from nictune.core.display.text import listed, printable
from nictune.core.host.evidence import Evidence, Facts, Output
from nictune.core.host.host import Host, Nic

from .ethtool import parse_fields
from .path.queries import DRIVER_LOG_LINES, driver_log

MOST_PORTS = 4  # get every query. To read a transceiver can take a second.
_MOST_LINES, _LONGEST_LINE = 2000, 500  # of one output

_BUILD, _COMMAND_LINE = "/proc/sys/kernel/version", "/proc/cmdline"
_TAINT, _OS = "/proc/sys/kernel/tainted", "/etc/os-release"
_DMI = "/sys/class/dmi/id"
_MACHINE = (f"{_DMI}/sys_vendor", f"{_DMI}/product_name")
_BIOS = (f"{_DMI}/bios_version", f"{_DMI}/bios_date")
_SLOTS = "/sys/bus/pci/slots/*/address"
_PCI = re.compile(r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")
_IDS = ("vendor", "device", "subsystem_vendor", "subsystem_device", "revision")
_LINK = ("current_link_speed", "current_link_width", "max_link_speed", "max_link_width")
# The rest of the command line can hold passwords, as that of an iSCSI root.
_TUNING_OPTION = re.compile(
    r"(isolcpus|nohz\w*|rcu_nocbs|irqaffinity|threadirqs|\w*iommu[\w.]*|pcie?\w*|idle|\w+\.max_cstate"
    r"|\w+_pstate|mitigations|nosmt|numa\w*|preempt|swiotlb)(=.*)?"
)
_PRIVATE_LINE = re.compile(r"\s*(SecureOn password:|alias )")  # a secret, and an administrator's own words


def _identity(nic: Nic) -> Run:
    return Run(("ethtool", "-i", nic.name))


def _queries(nic: Nic) -> Iterator[tuple[str, Run]]:
    name = nic.name
    yield "link modes", Run(("ethtool", name))
    yield "private flags", Run(("ethtool", "--show-priv-flags", name))
    yield "error correction", Run(("ethtool", "--show-fec", name))
    yield "transceiver", Run(("ethtool", "-m", name), root=True)
    yield "driver's counters since boot", Run(("ethtool", "-S", name))
    yield "kernel's counters since boot", Run(("ip", "-s", "-s", "link", "show", "dev", name))
    if _device(nic):
        yield "PCI device", Run(("lspci", "-nn", "-vv", "-s", nic.bus or ""), root=True)


def _device(nic: Nic) -> str:
    return f"/sys/bus/pci/devices/{nic.bus}" if _PCI.fullmatch(nic.bus or "") else ""


async def gather(transport: Transport, host: Host, names: Sequence[str]) -> Evidence:
    nics = [host.nic(name) for name in names]
    queries = [(nic.name, title, run) for nic in nics[:MOST_PORTS] for title, run in _queries(nic)]
    log = driver_log(word for nic in nics for word in (nic.name, nic.driver, nic.bus) if word)
    files = [f"{device}/{file}" for device in map(_device, nics) if device for file in (*_IDS, *_LINK)]
    requests: list[Request] = [*map(Read, (_BUILD, _COMMAND_LINE, _TAINT, _OS, *_MACHINE, *_BIOS, _SLOTS))]
    requests += (*map(Read, files), *map(_identity, nics), *(run for *_, run in queries), log)
    answers = await transport.ask(requests)
    system, cards = _system(host, answers), {nic.name: _card(nic, answers) for nic in nics}
    asked = [*((nic.name, "driver's version", _identity(nic)) for nic in nics), *queries]
    lacking = [name for name, fact in system.items() if not fact]
    unread = [f"these facts of the system: {', '.join(lacking)}"] if lacking else []
    unread += _failures([*asked, ("", "kernel's messages", log)], answers)
    unread += _lacking_firmware(nics, cards, answers)
    if rest := names[MOST_PORTS:]:
        unread.append(f"the details of {listed(rest)} (only the {MOST_PORTS} busiest ports are asked)")
    title = f"The last {DRIVER_LOG_LINES} messages about these cards and the packet path, at most"
    return Evidence(
        _known(system),
        {name: _known(facts) for name, facts in cards.items()},
        Output(title, "dmesg", _lines(answers.output(log))) if _reply(answers, log).ok else None,
        tuple(
            Output(title, run.line, lines, nic)
            for nic, title, run in queries
            if (lines := _lines(answers.output(run)))
        ),
        tuple(unread),
    )


def _known(facts: Facts) -> Facts:
    return {name: printable(fact) for name, fact in facts.items() if fact}


def _lines(text: str) -> tuple[str, ...]:
    lines = [line for line in text.split("\n") if line.strip() and not _PRIVATE_LINE.match(line)]
    kept = (printable(line.expandtabs()).rstrip() for line in lines[:_MOST_LINES])
    more = [f"({len(lines) - _MOST_LINES} more lines are left out)"] if lines[_MOST_LINES:] else []
    return (*(_shortened(line) for line in kept), *more)


def _shortened(line: str) -> str:
    """Half of a name or an address would get past a mask, so a line is cut between words."""
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE].rpartition(' ')[0]} …"


def _system(host: Host, answers: Answers) -> Facts:
    def text(*paths: str) -> str:
        return " ".join(filter(None, (answers.files.get(path, "").strip() for path in paths)))

    distribution = re.search(r"(?m)^PRETTY_NAME=[\"']?(.*?)[\"']?$", text(_OS))
    options = " ".join(filter(_TUNING_OPTION.fullmatch, text(_COMMAND_LINE).split()))
    return {
        "Kernel": f"{host.release} {text(_BUILD)}".strip(),
        "Kernel's taint": "none" if text(_TAINT) == "0" else text(_TAINT),
        "Boot options for tuning": text(_COMMAND_LINE) and (options or "none"),
        "Distribution": distribution[1] if distribution else "",
        "Machine's model": text(*_MACHINE),
        "BIOS version": text(*_BIOS),
    }


def _card(nic: Nic, answers: Answers) -> Facts:
    fields = parse_fields(answers.output(_identity(nic)))
    fields = {name: value for name, value in fields.items() if value != "N/A"}
    vendor, device, maker, model, revision, speed, width, top_speed, top_width = (
        answers.files.get(f"{_device(nic)}/{file}", "").strip().removeprefix("0x") for file in (*_IDS, *_LINK)
    )
    slots = (
        path.split("/")[-2]
        for path, address in answers.files.items()
        if path.startswith("/sys/bus/pci/slots/") and address.strip() == (nic.bus or "").rpartition(".")[0]
    )
    return {
        "Driver": nic.driver or fields.get("driver", ""),
        "Driver's version": fields.get("version", ""),
        "Firmware": fields.get("firmware-version", ""),
        "Option ROM": fields.get("expansion-rom-version", ""),
        "Bus address": nic.bus or "",
        "Slot": next(slots, ""),
        "PCI ID": vendor and f"{vendor}:{device}{revision and f' rev {revision}'}",
        "Subsystem": maker and f"{maker}:{model}",
        "PCIe link": _link(speed, width),
        "PCIe link at best": _link(top_speed, top_width),
    }


def _link(speed: str, width: str) -> str:
    return f"{speed.removesuffix(' PCIe')} x{width}" if speed[:1].isdigit() and width else ""


def _lacking_firmware(nics: Sequence[Nic], cards: dict[str, Facts], answers: Answers) -> list[str]:
    silent = [nic.name for nic in nics if answers.output(_identity(nic)) and not cards[nic.name]["Firmware"]]
    return [f"the firmware version of {listed(silent)} (the driver gives none)"] if silent else []


def _reply(answers: Answers, query: Run) -> Reply:
    return answers.replies.get(query, UNRECORDED)


def _failures(queries: Sequence[tuple[str, str, Run]], answers: Answers) -> Iterator[str]:
    """What fails for one reason on several ports is said once."""
    ports: dict[tuple[str, str], list[str]] = defaultdict(list)
    for nic, title, query in queries:
        if not (reply := _reply(answers, query)).ok:
            ports[title, _reason(query, reply)] += [nic] if nic else []
    for (title, reason), nics in ports.items():
        yield f"the {title}{f' of {listed(nics)}' if nics else ''} ({reason})"


def _reason(query: Run, reply: Reply) -> str:
    if reply.status == NOT_FOUND:
        return f"{'dmesg' if query.argv[0] == 'sh' else query.argv[0]} is not installed"
    if re.search("not permitted|Permission denied", reply.output):
        return "only root may read it"
    if "not supported" in reply.output:
        return "the driver does not offer it"
    return _shortened(printable(reply.output.strip().partition("\n")[0])) or f"status {reply.status}"
