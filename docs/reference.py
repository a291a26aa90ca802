"""This script writes docs/reference.md from the code. Run it with `make reference`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from textual.binding import Binding
from textual.dom import DOMNode

from nictune.app.ui.app import key_scopes
from nictune.app.ui.keymap import PORTABLE, named_bindings, textual_keys
from nictune.backends.aix import findings as aix
from nictune.backends.linux.drivers import _ALIASES, DRIVERS, driver_named
from nictune.backends.linux.findings import ports, queues, softnet
from nictune.backends.linux.tunables.port import reset_risk
from nictune.core.findings import observation, stages, traffic
from nictune.core.host.host import Nic, NicKind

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
        for title, bindings in key_groups().items()
    )
    return """\
## Keys

These are the default keys. To [give an action another key](settings.md#keys), use the name in the last
column.

""" + "\n".join(tables)


def key_owners() -> list[type[DOMNode]]:
    return [owner for scope in key_scopes() for owner in scope]


def key_groups() -> dict[str, list[Binding]]:
    """An inherited key is listed once, under the class that binds it."""
    groups: dict[str, list[Binding]] = defaultdict(list)
    listed = set()
    for owner in key_owners():
        for base in reversed(owner.__mro__):
            for binding in named_bindings(base):
                if binding.id not in listed:
                    listed.add(binding.id)
                    groups[base.BINDING_GROUP_TITLE].append(binding)
    return groups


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
"""


def terms() -> Iterator[Row]:
    yield (
        "Busy",
        f"A queue or a port is busy when it carries {observation.BUSY_RATE:,} packets a second. If a queue's "
        "packets are unknown, its interrupts count instead. In a capture, it is busy when it has carried "
        f"{observation.BUSY_TOTAL:,} since boot.",
    )
    yield (
        "Saturated",
        f"A CPU is saturated when its [load](findings.md#what-is-judged) is {observation.SATURATED}%.",
    )
    yield (
        "A queue's CPU",
        "A queue may be allowed several CPUs, while the host does not say which one is in effect. The queue "
        f"then counts as on the CPU that takes more than {percent(observation._MOSTLY)} of its interrupts.",
    )


def rules() -> Iterator[Row]:
    working, loaded = f"{observation.WORKING}%", f"{observation.LOADED}%"
    of_eight = 1 / 8 + traffic._HOT * 7 / 8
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
        f"{traffic._HOT_TIMES_BUSY * observation.BUSY_RATE:,} packets a second.",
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
    yield "`idle-member`", f"The member sends at most {percent(traffic._IDLE_MEMBER)} of the bond's packets."
    yield "`krlock`", f"{aix._MANY_QUEUES} queues or more are busy."
    yield (
        "`scattered`",
        f"A domain is taken to hold {aix._FEWEST_CORES} cores, or as many as the fullest domain has if that "
        "is more.",
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
