"""What moved between two captures, as `nictune compare` gives it."""

from typing import Any

from nictune.core.counters.moved import ByCpu, Moved, QueueMove, Side, summed
from nictune.core.display.text import UNKNOWN, counted, listed, percent

from .document import Document, Notes, Section, Table
from .table import Rows, paragraphs, table

_MOST_CPUS = 3  # that are named for one queue


def _where(counts: ByCpu) -> str:
    cpus, total = sorted(counts, key=counts.__getitem__, reverse=True), sum(counts.values())
    shares = [f"{cpu} ({percent(counts[cpu] / total)})" if cpus[1:] else str(cpu) for cpu in cpus]
    return listed(shares, _MOST_CPUS) or UNKNOWN


def _has_changed_cpu(move: QueueMove) -> bool:
    return None not in (move.was_on, move.is_on) and move.was_on != move.is_on


def headline(moved: Moved) -> str:
    busy = [move for move in moved.queues if move.total]
    if not moved.queues:
        changed = sum(map(len, moved.counters.values()))
        return f"{counted(changed, 'counter')} changed." if moved.counters else "No NIC's queue is in both."
    if not (total := sum(move.total for move in busy)):
        others = f" There were {sum(moved.others.values()):,} other interrupts." if moved.others else ""
        return f"No queue fired.{others}"
    said = f"{len(busy)} of {counted(len(moved.queues), 'queue')} fired, {total:,} times in all."
    if by_cpu := summed(move.between for move in busy):
        cpu = max(by_cpu, key=by_cpu.__getitem__)
        said += f" CPU {cpu} took {percent(by_cpu[cpu] / total)}."
    away = [f"{m.queue.id} ({m.was_on} to {m.is_on})" for m in busy if _has_changed_cpu(m)]
    return f"{said} Mostly on another CPU than before: {listed(away, 3)}." if away else said


def _tables(moved: Moved) -> dict[str, tuple[Rows, int]]:
    """Each has its title, and the number of columns that hold names. One without a body is left out."""
    queues: Rows = [("queue", "irq", "on CPUs", "until then on", "interrupts")]
    for move in (move for move in moved.queues if move.total):
        where = _where(move.between), _where(move.earlier)
        queues.append((move.queue.id, str(move.queue.irq), *where, f"{move.total:,}"))
    cpus: Rows = [("CPU", "from these queues", "other interrupts")]
    for cpu, count in summed(move.between for move in moved.queues).items():
        others = f"{moved.others.get(cpu, 0):,}" if moved.after.counters.others else UNKNOWN
        cpus.append((str(cpu), f"{count:,}", others))
    counters: Rows = [("NIC", "counter", "change")]
    counters += [(nic, name, f"{n:+,}") for nic, named in moved.counters.items() for name, n in named.items()]
    tables = {"Queues": (queues, 4), "CPUs": (cpus, 1), "Counters": (counters, 2)}
    return {title: (rows, left) for title, (rows, left) in tables.items() if rows[1:]}


def moved_text(moved: Moved) -> str:
    tables = (table(rows, ("<" * left).ljust(len(rows[0]), ">")) for rows, left in _tables(moved).values())
    sides = [f"before  {moved.before.label}", f"after   {moved.after.label}"]
    sides += ["The host is simulated."] if moved.after.host.simulated else []
    return paragraphs([headline(moved)], sides, *tables, moved.caveats)


def moved_json(moved: Moved) -> dict[str, Any]:
    def side(each: Side) -> dict[str, Any]:
        return {"label": each.label, "host": each.host.name, "simulated": each.host.simulated}

    def by_cpu(counts: ByCpu) -> dict[str, int]:
        return {str(cpu): count for cpu, count in counts.items()}

    def queue(move: QueueMove) -> dict[str, Any]:
        names = {"nic": move.queue.nic, "name": move.queue.name, "irq": move.queue.irq}
        between = by_cpu(move.between) if move.queue.id in moved.after.counters.queues else None
        return names | {"total_interrupts": move.total, "interrupts": between, "was_on": move.was_on}

    return {
        "before": side(moved.before),
        "after": side(moved.after),
        "queues": list(map(queue, moved.queues)),
        "other_interrupts": by_cpu(moved.others) if moved.after.counters.others else None,
        "counters": moved.counters,
        "caveats": moved.caveats,
    }


def moved_document(moved: Moved) -> Document:
    facts = [("before", moved.before.label), ("after", moved.after.label)]
    sections = [Section(title, [Table(*shape)]) for title, shape in _tables(moved).items()]
    sections.append(Section("Method and validity", [Notes(moved.caveats)]))
    title = f"{moved.before.label} against {moved.after.label}"
    return Document("Comparison", title, facts, headline(moved), (), sections, moved.after.host.simulated)
