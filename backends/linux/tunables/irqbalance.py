"""irqbalance overwrites pins when it sees fit. It can be stopped, or told to leave our IRQs alone."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

from nictune.backends.linux import balancer
from nictune.backends.transports.requests import UNRECORDED, Answers
from nictune.backends.tunables.base import Pace, Tunable, queue_of_key, was
from nictune.core.change.command import Lookup, Run
from nictune.core.change.plan import Balancer, Step
from nictune.core.errors import InputError
from nictune.core.host.host import Host, Nic, Queue, queue_named_in
from nictune.core.host.keys import BALANCER
from nictune.core.host.settings import ON_OFF, Change, Choices, Fixed, Legal, Pattern, Risk, Setting, Values
from nictune.core.search.factors import Kind

from .affinity import irq_word

KEY, RUNNING, STOPPED = BALANCER, "running", "stopped"
BANNED_KEY, OTHERS_KEY = "irqbalance/banned", "irqbalance/other-bans"
_BAN_KEYS = (OTHERS_KEY, "*/*/ban")
_PIDOF = Run(("pidof", "irqbalance"))
_IRQS = Pattern(r"none|[0-9]{1,6}( [0-9]{1,6})*", "IRQ numbers in rising order, or none")
_STOP_INSTEAD = "Let pinning stop irqbalance instead, with --irqbalance stop."


def ban_key(queue: Queue) -> str:
    return f"{queue.id}/ban"


def is_ban(key: str) -> bool:
    return key == OTHERS_KEY or (key.endswith("/ban") and queue_named_in(key) is not None)


def irqs_in(value: str | None) -> list[str]:
    return re.findall(r"[0-9]+", value or "")


def _banned(host: Host) -> list[str]:
    return irqs_in(host.value(BANNED_KEY))


def service_command(host: Host, verb: str) -> Run:
    if "systemctl" in host.tools:
        return Run(("systemctl", verb, "irqbalance"))
    return Run(("service", "irqbalance", verb))


class Service(Tunable):
    kind, searched_as = "irqbalance", Kind.PLACEMENT
    pace = Pace.SELDOM  # asking for it starts a process that reads all of /proc

    def subjects(self, host: Host) -> list[str]:
        return [""]

    def requests(self, host: Host, subject: str) -> list[Run]:
        return [_PIDOF]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        about = (
            "Moves IRQs about every ten seconds, and overwrites pins without notice. "
            "Stopped, it balances no other device either, and forgets bans sent to its socket."
        )
        state = {0: RUNNING, 1: STOPPED}.get(answers.replies[_PIDOF].status)
        absent = state != RUNNING and "irqbalance" not in host.tools and answers.replies[_PIDOF] != UNRECORDED
        legal: Legal = Fixed("not installed") if absent else Choices((RUNNING, STOPPED))
        yield Setting(KEY, STOPPED if absent else state, legal, about, self.kind)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        if wanted[KEY] == RUNNING:
            disturbs = (BANNED_KEY, *(_BAN_KEYS if any(map(is_ban, wanted)) else ()))
            command = service_command(host, "start")
            yield Step(command, tuple(changes), was(changes), (Risk.MOVES_IRQS,), disturbs)
            return
        command, remark = service_command(host, "stop"), f"{was(changes)}; it would overwrite pins"
        if not _banned(host):
            yield Step(command, tuple(changes), remark, disturbs=(BANNED_KEY,))
        elif balancer.fits(_banned(host)):
            remark += "; it forgets its bans, which undo sends again"
            yield Step(command, tuple(changes), remark, disturbs=(BANNED_KEY, *_BAN_KEYS))
        else:
            remark += "; it forgets its bans, which are too many to send again"
            yield Step(command, tuple(changes), remark, (Risk.NO_UNDO,), (BANNED_KEY,))


class Bans(Tunable):
    """No reset lifts a ban: it stays on the IRQ's number, whichever queue gets that next."""

    kind, searched_as = "ban", Kind.PLACEMENT

    def subjects(self, host: Host) -> list[str]:
        return [""] if balancer.client(host) else []

    def requests(self, host: Host, subject: str) -> list[Run]:
        return [Run((*balancer.client(host), "setup"), root=True)] if balancer.client(host) else []

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        setup = "".join(map(answers.output, self.requests(host, subject)))
        if "SLEEP" in setup:
            yield from _ban_settings(host, sorted(set(re.findall(r"\bIRQ ([0-9]+)", setup)), key=int))

    def foresee(self, host: Host, nic: Nic) -> Iterator[Setting]:
        if others := host.settings.get(OTHERS_KEY):
            for queue in nic.queues:
                yield _ban(queue, None, ON_OFF if others.editable else others.legal)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        """The socket replaces the whole list, so everyone else's bans are sent along."""
        new = {change.key: wanted[change.key] for change in changes}
        queues = [queue_of_key(host, key) for key in new if key != OTHERS_KEY]
        banned, client = _ban_list(host, new), balancer.client(host)
        is_known = host.value(BANNED_KEY) is not None or OTHERS_KEY in new
        if is_known and all(queue.irq is not None for queue in queues):
            _require_room(banned)
            command: Run | Lookup = Run((*client, balancer.ban_message(banned)))
        else:
            command = Lookup(f'{shlex.join(client)} "{balancer.ban_message(banned)}"')
        remark = f"irqbalance's ban list, was {host.value(BANNED_KEY) or 'lost when it stopped'}"
        yield Step(command, tuple(changes), remark, (Risk.MOVES_IRQS,))


def _ban_settings(host: Host, banned: Sequence[str] | None) -> Iterator[Setting]:
    """A list that could not be sent back is never changed. `banned` is None where it is yet to be read."""
    locked = None if balancer.fits(banned or ()) else Fixed("irqbalance's ban list is too long to send")
    whole = others = None
    if banned is not None:
        of_queues = {str(queue.irq) for queue in host.queues}
        whole = " ".join(banned) or "none"
        others = " ".join(irq for irq in banned if irq not in of_queues) or "none"
    about = "Every IRQ that irqbalance leaves alone, whoever banned it."
    yield Setting(BANNED_KEY, whole, Fixed("shown only"), about, Bans.kind)
    about = "The banned IRQs that are no queue's, such as a disk's. Their numbers can change at a reboot."
    yield Setting(OTHERS_KEY, others, locked or _IRQS, about, Bans.kind, risks=(Risk.MOVES_IRQS,))
    for queue in host.queues:
        state = "on" if str(queue.irq) in (banned or ()) else "off"
        yield _ban(queue, None if banned is None else state, locked or ON_OFF)


def _ban(queue: Queue, value: str | None, legal: Legal) -> Setting:
    about = (
        "Keeps a running irqbalance off this queue, until it restarts. "
        "Each change makes it place all the other IRQs afresh."
    )
    return Setting(ban_key(queue), value, legal, about, Bans.kind, risks=(Risk.MOVES_IRQS,))


def _ban_list(host: Host, new: Values) -> list[str]:
    states = {irq_word(queue): new[ban_key(queue)] for queue in host.queues if ban_key(queue) in new}
    kept = _banned(host)
    if OTHERS_KEY in new:
        others = irqs_in(host.value(OTHERS_KEY))
        kept = sorted({*irqs_in(new[OTHERS_KEY]), *(irq for irq in kept if irq not in others)}, key=int)
    return [*(irq for irq in kept if irq not in states), *(irq for irq in states if states[irq] == "on")]


def _require_room(banned: Sequence[str]) -> None:
    if not balancer.fits(banned):
        cause = f"{len(banned)} bans do not fit into the {balancer.MOST_BYTES} bytes that irqbalance reads."
        raise InputError(cause, _STOP_INSTEAD)


def foresee(host: Host, wanted: Values) -> Host:
    """A daemon that is about to start will have a ban list."""
    starts = wanted.get(KEY) == RUNNING and host.value(KEY) == STOPPED
    if starts and BANNED_KEY not in host.settings and balancer.client(host):
        return host.with_settings(_ban_settings(host, None))
    return host


def protection(future: Host, pinned: Iterable[Queue], wanted: Values, choice: Balancer) -> Values:
    """These values keep a running irqbalance off the pinned queues."""
    exposed = [queue for queue in pinned if not _stays_banned(future, queue, wanted)]
    bans = [key for key, value in wanted.items() if is_ban(key) and value not in ("off", "none")]
    if choice is Balancer.AUTO:
        choice = Balancer.BAN if bans or _banned(future) else Balancer.STOP
    extra: Values = {}
    if exposed and future.is_balanced and KEY not in wanted and choice is not Balancer.LEAVE:
        extra = {KEY: STOPPED} if choice is Balancer.STOP else _banning(future, exposed)
    if bans and (extra | wanted).get(KEY) == STOPPED:
        cause = f"{bans[0]} needs irqbalance running, but these changes stop it."
        raise InputError(cause, "Unstage the ban, or let pinning ban its IRQs too.")
    return extra


def ban_or_stop(host: Host, queues: Iterable[Queue]) -> Values:
    """Like a pin, a finding's fix adds to the bans that are in force, if there is room."""
    if not _banned(host):
        return {KEY: STOPPED}
    bans = {ban_key(queue): "on" for queue in queues}
    return bans if balancer.fits(_ban_list(host, bans)) else {}


def _stays_banned(future: Host, queue: Queue, wanted: Values) -> bool:
    """A ban names an IRQ number, so it is lost on a queue that is about to get a new one."""
    key = ban_key(queue)
    return wanted.get(key, future.value(key) if queue.irq is not None else None) == "on"


def _banning(host: Host, queues: Sequence[Queue]) -> Values:
    version = host.versions.get(KEY)
    if version and balancer.is_old(version):
        cause = f"irqbalance {version} cannot safely be given bans: that takes {balancer.OLDEST} or later."
        raise InputError(cause, _STOP_INSTEAD)
    if BANNED_KEY not in host.settings:
        needs = "root, its socket, and perl or python3"
        if not version:
            needs = f"a version known to be {balancer.OLDEST} or later, {needs}"
        raise InputError(f"irqbalance's ban list cannot be read: that takes {needs}.", _STOP_INSTEAD)
    _require_room(_banned(host))
    return {ban_key(queue): "on" for queue in queues}


def without_moot_bans(wanted: Values) -> Values:
    """A daemon that stops forgets its bans, and has no socket to ask."""
    return {k: v for k, v in wanted.items() if not is_ban(k)} if wanted.get(KEY) == STOPPED else wanted


def split_at_start(steps: Sequence[Step]) -> tuple[list[Step], list[Step]]:
    """irqbalance starts after everything else, and can be given its bans only then."""
    starts = [step for step in steps if (step.changes[0].key, step.changes[0].new) == (KEY, RUNNING)]
    last = [*starts, *(step for step in steps if starts and is_ban(step.changes[0].key))]
    return [step for step in steps if step not in last], last


def has_settled(host: Host, step: Step) -> bool:
    """After a start, the socket comes a moment later than the process."""
    state = step.changes[0].new
    awaits_bans = state == RUNNING and step.touches(OTHERS_KEY)
    return host.value(KEY) == state and (BANNED_KEY in host.settings or not awaits_bans)
