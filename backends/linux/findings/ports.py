"""A port's own settings, its slot, and the bond that it is in."""

import shlex
from collections.abc import Iterator

from nictune.backends.linux.drivers import LIKELY_RING_FULL, driver_named
from nictune.backends.linux.tunables.coalescing import delay_variable
from nictune.backends.linux.tunables.port import gigabits
from nictune.core.display.text import link_speed, si
from nictune.core.findings import traffic
from nictune.core.findings.finding import Finding, Severity
from nictune.core.findings.observation import WORKING, Observation
from nictune.core.host.host import Nic, NicKind

_SHORT, _MODERATE = 5, 10  # microseconds; the second is also the least that igb takes as a time
_LONG, _LONG_UNSCALED, _USUAL = 250, 20, 50
_HIGH_RATE = 20_000  # interrupts a second, from one queue
_HASHING = ("802.3ad", "balance-xor")
_ONE_AT_A_TIME = (None, "active-backup")


def coalescing_low(seen: Observation) -> Iterator[Finding]:
    for nic in () if seen.since_boot else seen.ports:
        variable = delay_variable(seen.host, nic)
        if (delay := variable.number(seen.host)) is None or delay >= _SHORT or not nic.queues:
            continue
        queue = max(nic.queues, key=lambda queue: seen.interrupts(queue) or 0)
        rate, cpus = seen.interrupts(queue), seen.cpus_of([queue])
        if rate and seen.over(rate, _HIGH_RATE) and seen.over(seen.load(cpus), WORKING):
            packets = seen.received(queue)
            each = f", one for every {packets / rate:.1f} packets received" if packets else ""
            yield Finding(
                "coalescing-low",
                nic.name,
                seen.severity_on(cpus),
                f"{nic.name} interrupts too often: rx-usecs is {delay}",
                f"{queue.name} raises {si(rate)} interrupts/s{each}.{seen.load_words(cpus)}",
                "An interrupt costs the same for one packet as for twenty. A few microseconds of delay let "
                "packets share it.",
                f"Set rx-usecs to {_MODERATE}. A sweep finds the best value for this load.",
                {variable.keys[0]: str(_MODERATE)},
                cpus=seen.working(cpus),
            )


def coalescing_high(seen: Observation) -> Iterator[Finding]:
    unscaled = seen.host.value("sysctl/net.ipv4.tcp_window_scaling") == "0"
    limit, better = (_LONG_UNSCALED, _MODERATE) if unscaled else (_LONG, _USUAL)
    # The delay itself can keep a port from getting busy.
    in_use = [nic for nic in seen.host.nics if nic.kind is NicKind.PORT and seen.workload.is_in_use(nic)]
    for nic in dict.fromkeys((*in_use, *seen.ports)):
        variable = delay_variable(seen.host, nic)
        if (delay := variable.number(seen.host)) is None or delay < limit:
            continue
        evidence = f"A queue interrupts at most {si(1e6 / delay)} times a second, and a packet waits up to "
        evidence += f"{delay} µs for that."
        if unscaled:
            evidence += " Window scaling is off, so a stream has 64 kB in flight."
        yield Finding(
            "coalescing-high",
            nic.name,
            Severity.WARNING if nic in in_use and not seen.since_boot else Severity.NOTE,
            f"{nic.name} holds packets back: rx-usecs is {delay}",
            evidence,
            "The delay adds to every round trip. That caps the rate of requests and answers, and of any "
            "stream that waits for its window.",
            f"Set rx-usecs to {better}. A sweep finds the best value for this load.",
            {variable.keys[0]: str(better)},
        )


def checksums_off(seen: Observation) -> Iterator[Finding]:
    for nic in seen.ports:
        keys = (f"{nic.name}/offload/{way}" for way in ("rx", "tx"))
        off = [key for key in keys if seen.host.value(key) == "off" and seen.can_set(key)]
        yield from traffic.checksums_off(seen, nic, dict.fromkeys(off, "on"))


def ring_drops(seen: Observation) -> Iterator[Finding]:
    """Every port is checked, since one that drops nearly everything is not busy."""
    for nic in seen.host.nics:
        counts = driver_named(nic.driver).ring_full(seen.counts.counters.get(nic.name, {}))
        counts = counts or traffic.highest(seen, nic, LIKELY_RING_FULL)
        yield from traffic.ring_drops(seen, nic, counts, f"{nic.name}/ring/rx")


def autoneg_off(seen: Observation) -> Iterator[Finding]:
    """Only twisted pair counts: optical and direct-attach links often have nothing to negotiate."""
    for nic in seen.ports:
        names = ("autoneg", "autoneg-supported", "medium", "duplex")
        autoneg, supported, medium, duplex = (seen.host.value(f"{nic.name}/link/{name}") for name in names)
        if autoneg == "off" and supported == "Yes" and medium in ("Twisted Pair", "MII"):
            yield Finding(
                "autoneg",
                nic.name,
                Severity.WARNING,
                f"Auto-negotiation is off on {nic.name}",
                f"The link is forced to {link_speed(nic.speed)}, {(duplex or 'unknown').lower()} duplex, "
                "although the port can negotiate.",
                "A switch that negotiates with a forced port falls back to half duplex, which looks like "
                "random loss.",
                "Once the switch port negotiates too, run "
                f"`ethtool -s {shlex.quote(nic.name)} autoneg on`. It can cut the link for good if not.",
                stage="link",
            )


def narrow_slot(seen: Observation) -> Iterator[Finding]:
    """A card is reported once. Its ports are the functions of one PCI device."""
    cards: dict[str, Nic] = {}
    for nic in seen.ports:
        cards.setdefault(_card(nic), nic)
    for card, nic in cards.items():
        link, capable = (seen.host.value(f"{nic.name}/pcie/{name}") for name in ("link", "capable"))
        if not (link and capable and gigabits(link) < gigabits(capable)):
            continue
        wire = sum(port.speed or 0 for port in seen.host.nics if port.up and _card(port) == card) / 1000
        yield Finding(
            "pcie",
            nic.name,
            Severity.WARNING if gigabits(link) < wire else Severity.NOTE,
            f"The PCIe link of {nic.name} is below the card's ability",
            f"It runs at {link} ({gigabits(link):.0f} Gb/s), and the card can do {capable} "
            f"({gigabits(capable):.0f} Gb/s)." + (f" Its ports add up to {wire:g} Gb/s." if wire else ""),
            "Descriptors and headers cross that link too, so with small packets it fills well before its "
            "nominal rate, and the card drops what it cannot deliver.",
            "Move the card to a wider or faster slot, or check the slot's setting in the firmware.",
            stage="port",
        )


def _card(nic: Nic) -> str:
    return (nic.bus or "").rpartition(".")[0] or nic.name


def idle_member(seen: Observation) -> Iterator[Finding]:
    for bond in seen.host.nics:
        if bond.kind is not NicKind.BOND or bond.mode in _ONE_AT_A_TIME:
            continue
        key = f"{bond.name}/bond/xmit_hash_policy"
        policy = seen.host.value(key)
        if bond.mode in _HASHING and policy in ("layer2", "layer2+3"):
            remedy, fix = f"Hash on ports too: layer3+4, where it is {policy} now.", {key: "layer3+4"}
        else:
            remedy, fix = "Use more connections, and check that the switch has all members in one group.", {}
        yield from traffic.idle_member(seen, bond, [], remedy, fix)
