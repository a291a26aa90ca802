"""irqbalance overwrites pins when it sees fit. It can be stopped, or told to leave our IRQs alone."""

import re
import shlex
from collections.abc import Iterator, Sequence

from ....core.host import Host, Nic, Queue
from ....core.plan import Lookup, Run, Step
from ....core.settings import ON_OFF, Change, Choices, Fixed, Legal, Risk, Setting, Values
from ...transports.requests import UNRECORDED, Answers
from ...tunable import Tunable, queue_of_key, was
from .affinity import glob_words, irq_word

KEY, RUNNING, STOPPED = "irqbalance", "running", "stopped"
BANNED_KEY = "irqbalance/banned"
_PIDOF = Run(("pidof", "irqbalance"))

# Each sends its argument to irqbalance's socket and prints the answer. Hosts seldom have socat or nc.
_CLIENTS = {
    "perl": (
        "perl",
        "-MIO::Socket::UNIX",
        "-e",
        'alarm 20;for(glob"/run/irqbalance/*.sock"){$s=IO::Socket::UNIX->new($_)or next;'
        "print $s @ARGV;print<$s>;exit}exit 1",
    ),
    "python3": (
        "python3",
        "-c",
        "import glob,socket,sys;s=socket.socket(socket.AF_UNIX);s.settimeout(20);"
        'any(not s.connect_ex(p) for p in glob.glob("/run/irqbalance/*.sock")) or sys.exit(1);'
        "s.send(sys.argv[1].encode());print(s.makefile().read())",
    ),
}


def socket_client(host: Host) -> tuple[str, ...]:
    return next((argv for tool, argv in _CLIENTS.items() if tool in host.tools), ())


def ban_key(queue: Queue) -> str:
    return f"{queue.id}/ban"


class Service(Tunable):
    kind = "irqbalance"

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
        starting = wanted[KEY] == RUNNING
        verb = "start" if starting else "stop"
        argv = (
            ("systemctl", verb, "irqbalance")
            if "systemctl" in host.tools
            else ("service", "irqbalance", verb)
        )
        remark = was(changes) if starting else f"{was(changes)}; it would overwrite pins"
        if not starting and host.value(BANNED_KEY) not in (None, "none"):
            remark += "; undo cannot bring back the bans sent to its socket"
        risks = (Risk.MOVES_IRQS,) if starting else ()
        yield Step(Run(argv), tuple(changes), remark, risks, disturbs=(BANNED_KEY,))


class Bans(Tunable):
    """No reset lifts a ban: it stays on the IRQ's number, whichever queue gets that next."""

    kind = "ban"

    def subjects(self, host: Host) -> list[str]:
        return [""] if "irqbalance" in host.tools and socket_client(host) else []

    def requests(self, host: Host, subject: str) -> list[Run]:
        return [Run((*socket_client(host), "setup"), root=True)]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        setup = answers.output(self.requests(host, subject)[0])
        if "SLEEP" in setup:
            banned = sorted(set(map(int, re.findall(r"\bIRQ ([0-9]+)", setup))))
            about = "Every IRQ that irqbalance leaves alone, whoever banned it."
            yield Setting(
                BANNED_KEY, " ".join(map(str, banned)) or "none", Fixed("shown only"), about, self.kind
            )
            yield from (self._ban(queue, "on" if queue.irq in banned else "off") for queue in host.queues)

    def _ban(self, queue: Queue, value: str | None) -> Setting:
        about = (
            "Keeps a running irqbalance off this queue, until it restarts. "
            "Each change makes it place all the other IRQs afresh."
        )
        return Setting(ban_key(queue), value, ON_OFF, about, self.kind, risks=(Risk.MOVES_IRQS,))

    def foresee(self, host: Host, nic: Nic) -> Iterator[Setting]:
        return (self._ban(queue, None) for queue in nic.queues if BANNED_KEY in host.settings)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        """The socket replaces the whole list, so everyone else's bans are sent along."""
        queues = {queue_of_key(host, change.key): wanted[change.key] for change in changes}
        ours = {irq_word(queue) for queue in queues}
        kept = [irq for irq in re.findall(r"[0-9]+", host.value(BANNED_KEY) or "") if irq not in ours]
        banned = [*kept, *(irq_word(queue) for queue, ban in queues.items() if ban == "on")]
        message = f"settings ban irqs {' '.join(banned) or 'NONE'}"
        unknown = any(queue.irq is None for queue in queues)
        client = socket_client(host)
        command = Lookup(f'{shlex.join(client)} "{message}"') if unknown else Run((*client, message))
        remark = f"irqbalance's ban list, was {host.value(BANNED_KEY)}"
        yield Step(command, tuple(changes), remark, (Risk.MOVES_IRQS,))

    def script_line(self, host: Host, step: Step, nic_word: str) -> str:
        (change,) = step.changes
        return f"ban {nic_word} {change.new} {glob_words(host, queue_of_key(host, change.key))}"
