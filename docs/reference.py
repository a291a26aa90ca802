"""This script writes docs/reference.md from the code. Run it with `make reference`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from textual.binding import Binding
from textual.dom import DOMNode

from nictune.app.ui.app import key_scopes
from nictune.app.ui.keymap import PORTABLE, key_groups, textual_keys
from nictune.backends.aix import findings as aix
from nictune.backends.linux.drivers import _ALIASES, DRIVERS, driver_named
from nictune.backends.linux.findings import hashing, ports, queues, sending, sockets, softnet, stack, wire
from nictune.backends.linux.tunables import power
from nictune.backends.linux.tunables.port import reset_risk
from nictune.core.counters.keys import RETRANSMIT
from nictune.core.findings import observation, stages, traffic, weights, workload
from nictune.core.host.host import Nic, NicKind
from nictune.core.placement import layout

PAGE = Path(__file__).with_name("reference.md")
Row = Sequence[str]


def page() -> str:
    return f"""\
<!-- `make reference` writes this page from the code. To change its words, edit docs/reference.py. -->

# Reference

This page lists the console's [keys](#keys), the Linux [drivers](#drivers) that nictune knows, and the
[thresholds](#thresholds) of its findings.

{keys()}
{drivers()}
{thresholds()}"""


def table(heading: Row, rows: Iterable[Row]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def keys() -> str:
    tables = (
        f"### {title}\n\n{table(('Key', 'Action', 'Name'), map(key_row, bindings))}\n"
        for title, bindings in key_groups(key_owners()).items()
    )
    return """\
## Keys

These are the default keys. To [give an action another key](settings.md#keys), use the name in the last
column.

""" + "\n".join(tables)


def key_owners() -> list[type[DOMNode]]:
    return [owner for scope in key_scopes() for owner in scope]


def key_row(binding: Binding) -> Row:
    """The keys are spelled as they are in the settings file."""
    spelling = {textual_keys(key)[0]: key for key in PORTABLE}
    action = binding.tooltip
    shown = " or ".join(f"`{spelling[key]}`" for key in textual_keys(binding.key))
    return shown, action[0].upper() + action[1:].replace("*", "`*`"), f"`{binding.id}`"


def drivers() -> str:
    known = ("Driver", "Names of its vectors", "Packets per queue", "Drops per queue")
    resetting = ("Driver", "Changes that reset the link", "Pins and XPS survive a reset")
    counting = ("Driver", "Counters that `drop` already includes", "Counters that nictune adds to it")
    return f"""\
## Drivers

[Linux](linux.md#drivers) says how well each driver is verified, and lists the special cases. In the names
below, `N` is the number of a queue and `*` is any text.

### Queues

Where nictune cannot read the packets of each queue, the map shows `n/a`. `show` prints the drops per queue.
A name in brackets is another name of the same driver. `vif` is Xen's xen-netfront and xen-netback.

{table(known, map(queue_row, sorted(DRIVERS)))}

### Changes that reset the link

The preview marks these changes as resetting the link. It also marks a change of any offload other than GRO
and GSO, whatever the driver is. A change of channels always resets the pins and XPS.

{table(resetting, [*grouped(reset_cells), ("Any other driver", *reset_cells("unknown"))])}

### Counters of a full ring

These counters hold the packets that were lost at a full receive ring. `drop` is the column of that name in
`/proc/net/dev`. [Counters](counters.md#where-a-full-ring-is-counted) says how nictune uses them.

{table(counting, grouped(ring_cells))}

### Slow counters

These drivers refresh their counts [only from time to time](counters.md#counters-that-move-in-steps).

{table(("Driver", "What is slow", "It is refreshed every"), grouped(refresh_cells))}
"""


def grouped(cells_of: Callable[[str], Row]) -> Iterator[Row]:
    """Drivers with the same cells share a row. Those with nothing to say get none."""
    names: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in sorted(DRIVERS):
        names[tuple(cells_of(name))].append(name)
    return ((", ".join(group), *cells) for cells, group in names.items() if any(cells))


def yes_or_no(value: object) -> str:
    return "Yes" if value else "No"


def queue_row(name: str) -> Row:
    driver = DRIVERS[name]
    aliases = [f"({alias})" for alias, meant in _ALIASES.items() if meant == name]
    vectors = code(vector.replace("#", "N") for vector in driver.vectors) or "None with a queue's number"
    return " ".join([name, *aliases]), vectors, yes_or_no(driver.packets), yes_or_no(driver.drops)


def reset_cells(name: str) -> Row:
    changes = {
        "channels": "channels",
        "ring": "rings",
        "mtu": "MTU",
        "pause": "pause",
        "coalesce": "coalescing",
        "rss": "RSS table",
        "rss-fields": "RSS hash fields",
        "gro": "GRO",
    }
    nic = Nic("eth0", NicKind.PORT, driver=name)
    words = ", ".join(words for kind, words in changes.items() if reset_risk(nic, kind))
    return words[0].upper() + words[1:], yes_or_no(driver_named(name).keeps_pins)


def ring_cells(name: str) -> Row:
    counting = DRIVERS[name].counting
    return [
        code(counters).replace("#", "N").replace("|", "`, or in older versions `")
        for counters in (counting.listed, counting.unlisted)
    ]


def refresh_cells(name: str) -> Row:
    counting = DRIVERS[name].counting
    if counting.refresh:
        whose = "The port's and each queue's" if counting.slow_rings else "The port's"
        return f"{whose} packets and drops", f"{counting.refresh:g} s"
    if counting.unlisted_refresh:
        return "Only the drops at a full ring", f"{counting.unlisted_refresh:g} s"
    return ()


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def thresholds() -> str:
    return f"""\
## Thresholds

[Findings](findings.md) says in words when each rule fires, and what its fix is. A figure meets a threshold
when it is at least that high, unless the sentence says otherwise.

{table(("Term", "What it means"), terms())}

These rules have numbers of their own.

{table(("Rule", "Its thresholds"), rules())}

The rules of the [packet path](path.md) need both a rate and a share of the packets that reach the stage.
In a capture, the total must be {stages.SINCE_BOOT} times the rate. Loss is critical from the grave share, if
{stages.GRAVE_RATE} packets a second are lost. In a capture it is then a warning, if it is
{stages.GRAVE_TOTAL:,} packets and {stages.GRAVE_A_DAY} for each day of uptime. Drops that may be meant or
harmless are a note, and a warning from {percent(stages.MUCH_SHARE)} and {stages.MUCH_RATE} a second.

{table(("Rule", "Events a second", "Share", "Grave share"), stage_rules())}
"""


def terms() -> Iterator[Row]:
    yield (
        "Busy",
        f"A queue or a port is busy when it carries {workload.BUSY_RATE:,} packets a second. A CPU's queues "
        f"are also busy when they carry that many together, or when its load is {observation.WORKING}%. That "
        f"holds for those with {percent(workload.PART)} of the packets of its busiest queue, on a port that "
        f"is in use. In a capture, {workload.BUSY_TOTAL:,} packets since boot are needed, and "
        f"{percent(workload.LEAST_SHARE)} of the busiest queue's.",
    )
    yield (
        "In use",
        f"A port is in use when it carries {workload.IN_USE_RATE} packets a second besides nictune's own.",
    )
    yield (
        "Saturated",
        f"A CPU is saturated when its [load](findings.md#what-is-judged) is {observation.SATURATED}%. In a "
        f"capture, a mean of {observation.SATURATED_SINCE_BOOT}% since boot is enough.",
    )
    yield (
        "A queue's weight",
        f"It is the queue's share, by packets, of its CPU's load. Below a load of {weights.MEASURABLE}%, "
        "the packets alone count.",
    )
    yield (
        "A queue's CPU",
        "A queue may be allowed several CPUs, while the host does not say which one is in effect. The queue "
        f"then counts as on the CPU that takes more than {percent(observation._MOSTLY)} of its interrupts.",
    )


def stage_rules() -> Iterator[Row]:
    defined = (each for module in (wire, stack, sockets, sending) for each in vars(module).values())
    for rule in (each for each in defined if isinstance(each, stages.StageRule)):
        shares = percent(rule.least_share), percent(rule.grave_share)
        counts_packets = "/pressure/" not in rule.keys[0] or rule.keys[0] == RETRANSMIT
        yield f"`{rule.rule}`", f"{rule.least:g}", *(shares if counts_packets else ("", ""))


def rules() -> Iterator[Row]:
    working, loaded = f"{observation.WORKING}%", f"{observation.LOADED}%"
    of_eight = 1 / 8 + traffic._HOT * 7 / 8
    yield (
        "`piled`",
        "Where the numbers of queues are even, a move must lower the load of a saturated CPU by "
        f"{percent(layout.RELIEF)}.",
    )
    yield "`application-cpus`", f"The queue's CPU has a load of {working}."
    yield (
        "`no-cpu-left`",
        f"The host has {queues._FEWEST_CPUS} CPUs or more, and each has a load of {queues._SOFTIRQ_BUSY}%. "
        f"It is a warning if each has a load of {loaded}.",
    )
    yield (
        "`hot-queue`",
        f"One queue's share of the packets is {percent(traffic._HOT)} of the way from an even share to all "
        f"of them. With 8 queues, that is a share of {of_eight:.0%}. The queue's CPU has a load of "
        f"{working}. With less load it is a note, if the queue receives "
        f"{traffic._HOT_TIMES_BUSY * workload.BUSY_RATE:,} packets a second. The traffic counts as UDP "
        f"if the host's datagrams come to {percent(hashing.MOSTLY_UDP)} of the queue's packets. It counts as "
        f"many flows if {hashing.MANY_CONNECTIONS} TCP connections open in a second.",
    )
    yield "`few-queues` on Linux, `rps-needed`", f"The queue's CPU has a load of {loaded}."
    yield (
        "`ring-drops`",
        f"The ring loses {traffic._LEAST_DROPS} packet a second, and {percent(stages.LOST)} of the packets "
        f"that arrive. It is critical at {percent(stages.GRAVE)}.",
    )
    yield (
        "`backlog-drops`",
        f"The backlogs together lose {softnet._DROPS} packet a second. In a capture, they have lost "
        f"{softnet._DROPS_SINCE_BOOT:,} since boot.",
    )
    yield (
        "`squeeze`",
        f"One CPU uses up its budget {softnet._SQUEEZES} times a second. In a capture, it has done so "
        f"{softnet._SQUEEZES_SINCE_BOOT:,} times since boot.",
    )
    yield "`slow-clock`", f"The CPU has a load of {working}."
    yield (
        "`deep-sleep`",
        f"The deepest idle state takes {power.DEEP_SLEEP} µs to wake from, and each CPU of the port has a "
        f"load below {observation.LOADED}%.",
    )
    yield (
        "`coalescing-low`",
        f"`rx-usecs` is below {ports._SHORT}. A queue raises {ports._HIGH_RATE:,} interrupts a second, and "
        f"its CPU has a load of {working}.",
    )
    yield (
        "`coalescing-high`",
        f"`rx-usecs` is {ports._LONG} or more. While window scaling is off, {ports._LONG_UNSCALED} is "
        "enough.",
    )
    yield "`link`", f"In a capture, the link has changed {wire.FLAPS_SINCE_BOOT} times since boot."
    yield "`conntrack`", f"The table is {percent(stack.NEARLY_FULL)} full, or it drops packets."
    yield (
        "`syn-retransmits`",
        f"{sending.SYNS_RESENT} SYNs a second are sent again, and {percent(sending.SYN_SHARE)} of the "
        "connections.",
    )
    yield "`idle-member`", f"The member sends at most {percent(traffic._IDLE_MEMBER)} of the bond's packets."
    yield "`krlock`", f"{aix._MANY_QUEUES} queues or more are busy."
    yield (
        "`scattered`",
        f"A domain is taken to hold {aix._FEWEST_CORES} cores, or as many as the fullest domain has if that "
        "is more.",
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
