"""A tracing instance of our own, in which the kernel counts the packets that it drops."""

import shlex
from collections.abc import Iterator, Sequence

from nictune.backends.transports.requests import Answers, Read
from nictune.backends.tunables.base import Pace, Tunable
from nictune.core.change.command import Run
from nictune.core.change.plan import Step
from nictune.core.host.host import Host
from nictune.core.host.keys import TRACE
from nictune.core.host.settings import Change, Choices, Setting, Values

MOUNTS = Read("/proc/mounts")
FOLDERS = ("/sys/kernel/tracing", "/sys/kernel/debug/tracing")
EVENT = "events/skb/kfree_skb"

OFF, BY_REASON, BY_FUNCTION = "off", "reasons", "functions"
_IDLE = "idle"  # the instance is there, but its trigger is not
TRIGGERS = {BY_REASON: "hist:keys=reason,location.sym", BY_FUNCTION: "hist:keys=location.sym"}

_BUFFER_KB = 4  # a histogram keeps nothing there, and a new instance takes 1.4 MB for each CPU
_ABOUT = "The kernel counts its drops by reason while nictune asks it to, at a small cost for each drop."


def mounted(answers: Answers) -> dict[str, list[str]]:
    """Each usual folder that has tracefs maps to its options. A mere look into debugfs would mount it."""
    rows = (line.split() for line in answers.files.get(MOUNTS.pattern, "").splitlines())
    found = {row[1]: row[3].split(",") for row in rows if len(row) > 3 and row[2] == "tracefs"}
    return {folder: found[folder] for folder in FOLDERS if folder in found}


def instance(folder: str) -> str:
    return f"{folder}/instances/nictune-drops"


def _query(folder: str) -> Run:
    """It fails unless it can see the instances, so that a hidden one never reads as gone."""
    script = f'cd "${{1%/*}}" && if [ -e "$1" ]; then echo there; cat "$1/{EVENT}/trigger"; :; fi'
    return Run(("sh", "-c", script, "sh", instance(folder)), root=True)


class DropTrace(Tunable):
    """Its subject is the folder where tracefs is mounted."""

    kind, pace, on_request = "trace", Pace.SELDOM, True

    def subjects(self, host: Host) -> list[str]:
        return [host.settings[TRACE].subject] if TRACE in host.settings else []

    def requests(self, host: Host, subject: str) -> list[Run]:
        return [_query(subject)]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        reply, value = answers.replies.get(_query(subject)), None
        if reply and reply.ok:
            running = (name for name, trigger in TRIGGERS.items() if f"\n{trigger}:" in reply.output)
            value = next(running, _IDLE) if reply.output.strip() else OFF
        yield Setting(TRACE, value, Choices((OFF, *TRIGGERS)), _ABOUT, self.kind, subject)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        path = instance(subject)
        if wanted[TRACE] == OFF:
            yield Step(Run(("rmdir", path)), tuple(changes), "removes nictune's tracing instance")
            return
        # One command does it all, so that the large buffer is given back at once.
        parts = (
            f"mkdir {path}",
            f"cd {path}",
            f"echo {_BUFFER_KB} > buffer_size_kb",
            f"echo {TRIGGERS[wanted[TRACE]]} > {EVENT}/trigger",
        )
        yield Step(Run(("sh", "-c", " && ".join(parts))), tuple(changes), "counts the kernel's drops")

    def script_line(self, host: Host, step: Step, nic_word: str) -> str:
        """A script only ever takes a trace back."""
        return shlex.join(["remove_instance", instance(host.settings[TRACE].subject)])
