"""Which CPUs run the thread that polls each queue, under threaded NAPI."""

import re
import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from nictune.backends.linux.napi_threads import SCAN, identified, polled_queues, scanned, thread_places
from nictune.backends.linux.nics import NET
from nictune.backends.linux.poller import FileTunable
from nictune.backends.transports.requests import Answers, Read, Request
from nictune.backends.tunables.base import Pace, queue_of_key, was
from nictune.core.change.command import Lookup, Run
from nictune.core.change.plan import Step
from nictune.core.host.cpulist import format_list, parse_list
from nictune.core.host.host import Host, Nic, NicKind, Queue, queue_named_in
from nictune.core.host.keys import THREAD, threaded_key
from nictune.core.host.settings import Change, Cpus, Fixed, Legal, Setting, Values
from nictune.core.search.factors import Kind

SWITCH_FILE = "threaded"
UNKNOWN = Fixed("its thread cannot be identified")
_ONLINE = "/sys/devices/system/cpu/online"
_ALLOWED = re.compile(r"^Cpus_allowed_list:\s*([0-9][0-9,-]*)$", re.MULTILINE)
_ABOUT = (
    "While napi/threaded is on, this queue's packets are processed on these CPUs, wherever its interrupts "
    "land. A pin of the queue brings the thread along."
)


def all_of(nic: str) -> str:
    return f"{nic}/*/{THREAD}"


def lost_with_queues(host: Host, nic: str) -> tuple[str, ...]:
    """A driver that sets up its queues anew may end their threads, and start others that run anywhere."""
    return (all_of(nic),) if host.has_threads(nic) else ()


def _allowed(status: str, online: str | None) -> str | None:
    """A new thread's mask also has CPUs that could be plugged in, which older kernels let nobody put back."""
    if not (found := _ALLOWED.search(status)):
        return None
    cpus = parse_list(found[1])
    return format_list(cpus & parse_list(online) or cpus if online else cpus)


def _setting(host: Host, queue: Queue, value: str | None, is_known: bool = True) -> Setting:
    legal: Legal = Cpus() if "taskset" in host.tools else Fixed("taskset is not installed")
    return Setting(queue.thread_key, value, legal if is_known else UNKNOWN, _ABOUT, THREAD, queue.nic)


def _pids(host: Host) -> dict[str, int]:
    return {thread.queue: thread.pid for thread in host.poll_threads if thread.queue}


class Threads(FileTunable):
    kind = THREAD
    searched_as, pace = Kind.PLACEMENT, Pace.ON_THE_MAP

    def subjects(self, host: Host) -> list[str]:
        """The empty one finds the threads of a host that has only virtual interfaces."""
        return [nic.name for nic in host.nics if nic.kind is NicKind.PORT] or [""]

    def files(self, host: Host, subject: str) -> dict[str, tuple[str, ...]]:
        pids = ((queue, pid) for queue, pid in _pids(host).items() if queue.startswith(f"{subject}/"))
        return {f"{queue}/{THREAD}": (f"/proc/{pid}/status", _ONLINE) for queue, pid in pids}

    def values(self, paths: tuple[str, ...], answers: Answers) -> tuple[str | None, None]:
        return _allowed(answers.files.get(paths[0], ""), answers.files.get(_ONLINE)), None

    def requests(self, host: Host, subject: str) -> list[Request]:
        return [SCAN, Read(_ONLINE), *([Read(f"{NET}/{subject}/{SWITCH_FILE}")] if subject else [])]

    def absorb(self, host: Host, subject: str, answers: Answers) -> Host:
        text = answers.output(SCAN)
        found = identified(host.nics, text) if text else ()
        return host if found == host.poll_threads else replace(host, poll_threads=found)

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        """A thread that outlives the switch has a key too, as it would come back with its mask."""
        pids, masks = _pids(self.absorb(host, subject, answers)), scanned(answers.output(SCAN))[1]
        is_on = answers.number(f"{NET}/{subject}/{SWITCH_FILE}")
        for queue in polled_queues(host.nic(subject)) if subject and (pids or is_on) else ():
            if pid := pids.get(queue.id):
                yield _setting(host, queue, _allowed(masks.get(pid, ""), answers.files.get(_ONLINE)))
            elif is_on:
                yield _setting(host, queue, None, is_known=False)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        return _steps(host, changes, "")

    def script_line(self, host: Host, step: Step, nic_word: str) -> str:
        (change,) = step.changes
        return f"pin_thread {shlex.quote(change.new or '')} {script_words(host, change.key, nic_word)}"


def script_words(host: Host, key: str, nic_word: str) -> str:
    """With these arguments, `nth_thread` finds the thread when a script runs."""
    queue = queue_of_key(host, key)
    places = thread_places(host.nic(queue.nic))
    # A driver may pair or split the vectors of new channels, so their number cannot be foreseen.
    last = places[queue.id] if queue.irq is None else max(places.values())
    return f"{nic_word} {places[queue.id]} {last + 1}"


def _steps(host: Host, changes: Sequence[Change], why: str) -> Iterator[Step]:
    pids = _pids(host)
    for change in changes:
        queue = queue_of_key(host, change.key)
        words, pid = ("taskset", "-p", "-c", change.new or ""), pids.get(queue.id)
        lookup = Lookup(f"{shlex.join(words)} $(thread_of {shlex.quote(queue.nic)} {queue.name})", "pid")
        remark = f"the thread of {queue.nic} {queue.name}{why}, {was([change])}"
        yield Step(Run((*words, str(pid))) if pid else lookup, (change,), remark, nic=queue.nic)


def releases(host: Host, nic: Nic, wanted: Values) -> Iterator[Step]:
    """Threads outlive the switch. Unless told otherwise, they get back the CPUs that a new one has."""
    shared = frozenset(cpu.id for cpu in host.topology.cpus if not cpu.isolated)
    keys = (q.thread_key for q in nic.queues if q.thread_key not in wanted and host.value(q.thread_key))
    bound = [key for key in keys if host.settings[key].editable and not host.cpus(key) >= shared]
    return _steps(host, [Change(key, host.value(key), format_list(shared)) for key in bound], " is set free")


def foresee(host: Host, future: Host, wanted: Values) -> Host:
    """`future` gains the threads that new queues, or the switch, will bring."""
    coming: list[Setting] = []
    for nic, was_nic in zip(future.nics, host.nics, strict=True):
        is_on = host.has_threads(nic.name)
        if (is_on and nic is not was_nic) or (not is_on and wanted.get(threaded_key(nic.name)) == "on"):
            in_doubt = is_on and not any(host.value(queue.thread_key) for queue in was_nic.queues)
            known = {} if in_doubt else thread_places(nic)
            coming += (_setting(host, q, host.value(q.thread_key), q.id in known) for q in polled_queues(nic))
    return future.with_settings(coming) if coming else future


def with_keys(host: Host, values: Values) -> Host:
    """A script may have to set free the threads that a change has only brought."""
    new = (queue_named_in(key) for key in values if key.endswith(f"/{THREAD}") and key not in host.settings)
    return host.with_settings(_setting(host, queue, None) for queue in new if queue)


def brought_along(future: Host, pinned: Sequence[Queue], wanted: Values) -> Values:
    def follows(queue: Queue) -> bool:
        switch, setting = threaded_key(queue.nic), future.settings.get(queue.thread_key)
        is_free = setting is not None and setting.editable and setting.key not in wanted
        return is_free and wanted.get(switch, future.value(switch)) == "on"

    return {queue.thread_key: wanted[queue.cpus_key] for queue in pinned if follows(queue)}


def why_it_stays(host: Host, queue: Queue, wanted: Values) -> str:
    """A pin moves only the interrupt if the queue's thread cannot follow. The remark is otherwise empty."""
    switch, setting = threaded_key(queue.nic), host.settings.get(queue.thread_key)
    if setting is None or setting.editable or wanted.get(switch, host.value(switch)) != "on":
        return ""
    return f"; the work stays with its NAPI thread ({setting.legal.describe()})"
