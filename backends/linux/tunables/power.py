"""How fast a CPU runs and how deeply it sleeps: its governor, its wake latency and its idle states."""

import re
import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from nictune.backends.linux.poller import FileTunable
from nictune.backends.transports.requests import Answers, Read, path_regex
from nictune.backends.tunables.base import Group, Tunable, last_part, was
from nictune.core.change.command import Write
from nictune.core.change.plan import Step
from nictune.core.errors import InputError
from nictune.core.host.cpulist import ANY, format_list
from nictune.core.host.host import Host
from nictune.core.host.keys import cpu_named_in, key_matches
from nictune.core.host.settings import ON_OFF, Change, Choices, Fixed, Integers, Legal, Setting, Values

CPUS = "/sys/devices/system/cpu"
DEEPEST_KEY = "cpu/deepest-idle"
DEEP_SLEEP = 50  # µs to wake
_FEW_CPUS = 32  # a larger host lists only the keys that a finding may need, or that were looked up
_LONGEST_WAKE = 1_000_000  # µs, far beyond any idle state
_NO_DELAY = "n/a"  # in the kernel's file, where 0 means that there is no limit
_NAME = re.compile(r"\w[\w.+-]*", re.ASCII)
# These two repeat for every CPU of a snapshot, so they are short.
_GOVERNOR_ABOUT = "What sets this CPU's clock. performance is quickest, and costs power."
_WAKE_ABOUT = "The µs that this CPU may take to wake. Less keeps it out of deep sleep, and costs power."
_DEEPEST_ABOUT = (
    "The µs to wake from the deepest idle state that the first CPU has on. Look up cpu/N/idle/* for a "
    "CPU's own states."
)


def governor_key(cpu: int) -> str:
    return f"cpu/{cpu}/governor"


def wake_key(cpu: int) -> str:
    return f"cpu/{cpu}/wake-latency"


def _first_cpu(host: Host) -> str:
    """What all CPUs have alike is read from one, to keep a large host's survey short."""
    return f"{CPUS}/cpu{min(host.topology.ids, default=0)}"


def _is_small(host: Host) -> bool:
    return len(host.topology.cpus) <= _FEW_CPUS


def holds_down(governor: Setting) -> bool:
    """Where it is one of only two governors, as under intel_pstate, powersave follows the load."""
    offered = set(governor.legal.values) if isinstance(governor.legal, Choices) else set()
    return governor.value == "powersave" and offered > {"powersave", "performance"}


class CpuFile(FileTunable):
    """It is one file in each CPU's folder. A NIC can have any name, so the subject is the whole host."""

    file: str
    on_request = True

    def written(self, value: str) -> str:
        return value

    def path(self, key: str) -> str:
        return f"{CPUS}/cpu{cpu_named_in(key)}/{self.file}"

    def subjects(self, host: Host) -> list[str]:
        return [""]

    def files(self, host: Host, subject: str) -> dict[str, tuple[str, ...]]:
        cpus = (cpu.id for cpu in host.topology.cpus)
        return {f"cpu/{cpu}/{self.kind}": (f"{CPUS}/cpu{cpu}/{self.file}",) for cpu in cpus}

    def _known(self, host: Host, answers: Answers) -> Iterator[tuple[str, str]]:
        values = ((key, self.values(paths, answers)[0]) for key, paths in self.files(host, "").items())
        return ((key, value) for key, value in values if value)

    def asked_for(self, host: Host, pattern: str) -> list[Setting]:
        """These stand in for the new keys. The next reading keeps those that the host has."""
        keys = (key for key in self.files(host, "") if key_matches(pattern, key) and key not in host.settings)
        return [Setting(key, None, Fixed("not read"), "", self.kind) for key in keys]

    def _write(self, change: Change) -> Write:
        return Write(self.path(change.key), self.written(change.new or ""))


class Governor(CpuFile):
    kind, file = "governor", "cpufreq/scaling_governor"
    _RELATED = f"{CPUS}/cpu*/cpufreq/related_cpus"

    def _offered(self, host: Host) -> str:
        return f"{_first_cpu(host)}/cpufreq/scaling_available_governors"

    def values(self, paths: tuple[str, ...], answers: Answers) -> tuple[str | None, None]:
        text = answers.files.get(paths[0], "")
        return text if _NAME.fullmatch(text) else None, None

    def requests(self, host: Host, subject: str) -> list[Read]:
        return list(map(Read, (f"{CPUS}/cpu*/{self.file}", self._RELATED, self._offered(host))))

    def absorb(self, host: Host, subject: str, answers: Answers) -> Host:
        online = host.topology.ids
        lists = {answers.files.get(self._RELATED.replace("*", str(cpu)), "") for cpu in online}
        groups = (sorted(online.intersection(map(int, re.findall("[0-9]{1,5}", text)))) for text in lists)
        return replace(host, shared_clocks=tuple(sorted(tuple(cpus) for cpus in groups if len(cpus) > 1)))

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        """A program sets the clock under `userspace`, and no undo could give it back what it chose."""
        offered = [name for name in answers.files.get(self._offered(host), "").split() if name != "userspace"]
        clocks = self.absorb(host, subject, answers).shared_clocks
        along = {
            cpu for cpus in clocks if any(governor_key(c) in host.settings for c in cpus) for cpu in cpus
        }
        for key, value in self._known(host, answers):
            choices = Choices(tuple(dict.fromkeys([*offered, value])))
            legal: Legal = Fixed("a program sets the clock") if value == "userspace" else choices
            setting = Setting(key, value, legal, _GOVERNOR_ABOUT, self.kind)
            if _is_small(host) or holds_down(setting) or key in host.settings or cpu_named_in(key) in along:
                yield setting

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        by_clock: dict[tuple[int, ...], list[Change]] = {}
        for change in changes:
            by_clock.setdefault(_sharing(host, change.key), []).append(change)
        for cpus, together in by_clock.items():
            keys = list(map(governor_key, cpus))
            if len({wanted[key] for key in keys if key in wanted}) > 1:
                raise InputError(f"CPUs {format_list(cpus)} share one governor.", "Give them the same one.")
            remark = f"CPU{'s' * (len(cpus) > 1)} {format_list(cpus)}, {was(together[:1])}"
            others = tuple(key for key in keys if all(key != change.key for change in together))
            yield Step(self._write(together[0]), tuple(together), remark, disturbs=others)


def _sharing(host: Host, key: str) -> tuple[int, ...]:
    cpu = cpu_named_in(key) or 0
    return next((cpus for cpus in host.shared_clocks if cpu in cpus), (cpu,))


def shared_governors(host: Host, wanted: Values) -> Values:
    """One write changes every CPU of a policy."""
    named = (key for key in wanted if key in host.settings and host.settings[key].kind == Governor.kind)
    along = {governor_key(cpu): wanted[key] for key in named for cpu in _sharing(host, key)}
    return {key: value for key, value in along.items() if key in host.settings}


class WakeLatency(CpuFile):
    """It does nothing on a host without idle states, so there it is read only once it has been looked up."""

    kind, file = "wake-latency", "power/pm_qos_resume_latency_us"

    def written(self, value: str) -> str:
        return {ANY: "0", "0": _NO_DELAY}.get(value, value)

    def values(self, paths: tuple[str, ...], answers: Answers) -> tuple[str | None, None]:
        text = answers.files.get(paths[0], "")
        return {"0": ANY, _NO_DELAY: "0"}.get(text, text if text.isdecimal() else None), None

    def requests(self, host: Host, subject: str) -> list[Read]:
        states = (f"{_first_cpu(host)}/cpuidle/state*/{name}" for name in ("latency", "disable"))
        return list(map(Read, (f"{CPUS}/cpu*/{self.file}", *states)))

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        states = filter(
            None, map(path_regex(f"{_first_cpu(host)}/cpuidle/state*/latency").fullmatch, answers.files)
        )
        latencies = {found[0].removesuffix("latency"): answers.number(found[0]) or 0 for found in states}
        on = (latency for state, latency in latencies.items() if not answers.number(f"{state}disable"))
        deepest = max(on, default=0)
        if latencies:
            yield Setting(DEEPEST_KEY, str(deepest), Fixed("shown only"), _DEEPEST_ABOUT, self.kind)
        for key, value in self._known(host, answers):
            if (latencies and _is_small(host)) or deepest >= DEEP_SLEEP or key in host.settings:
                yield Setting(key, value, Integers(0, _LONGEST_WAKE, words=(ANY,)), _WAKE_ABOUT, self.kind)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        for change in changes:
            meaning = {ANY: "0 is no limit; ", "0": f"{_NO_DELAY} is no delay; "}.get(change.new or "", "")
            yield Step(self._write(change), (change,), meaning + was([change]))


class IdleState(Tunable):
    """A CPU has up to ten, so they are read only once they are looked up. The subject is a state's folder."""

    kind, on_request = "idle", True

    def subjects(self, host: Host) -> list[str]:
        return [setting.subject for setting in host.settings.values() if setting.kind == self.kind]

    def requests(self, host: Host, subject: str) -> list[Read]:
        return [Read(f"{subject}/{name}") for name in ("name", "disable", "latency")]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        disabled, latency = (answers.number(f"{subject}/{name}") for name in ("disable", "latency"))
        if (key := _state_key(subject, answers)) and disabled is not None:
            wake = "" if latency is None else f", from which it wakes in {latency} µs"
            about = f"Whether this CPU may sleep in this state{wake}. Off costs power, and turbo headroom."
            yield Setting(key, "off" if disabled else "on", ON_OFF, about, self.kind, subject)

    def written(self, value: str) -> str:
        return str(int(value == "off"))

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        (change,) = changes
        command = Write(f"{subject}/disable", self.written(wanted[change.key]))
        yield Step(command, (change,), f"{last_part(change.key)} {change.new}, {was([change])}")

    def script_line(self, host: Host, step: Step, nic_word: str) -> str:
        """Another kernel or firmware may number the states otherwise, so a script goes by the name."""
        (change,) = step.changes
        words = str(cpu_named_in(change.key)), last_part(change.key), self.written(change.new or "")
        return shlex.join(["disable_idle", *words])


def _state_key(folder: str, answers: Answers) -> str | None:
    name = answers.files.get(f"{folder}/name", "").replace(" ", "-")
    return f"cpu/{folder.split('/')[-3][3:]}/idle/{name}" if _NAME.fullmatch(name) else None


def state_names(pattern: str) -> Read:
    return Read(f"{CPUS}/cpu{pattern.split('/')[1]}/cpuidle/state*/name")


def states_meant(host: Host, pattern: str, answers: Answers) -> dict[str, Group]:
    """A state's name may be typed in any letter case. Each key maps to the group that reads it."""
    folders = (path.removesuffix("/name") for path in sorted(answers.files))
    keys = ((_state_key(folder, answers) or "", folder) for folder in folders)
    online = host.topology.ids
    found = (pair for pair in keys if cpu_named_in(pair[0]) in online)
    return {
        key: (IdleState.kind, folder) for key, folder in found if key_matches(pattern.lower(), key.lower())
    }


GOVERNOR, WAKE_LATENCY = Governor(), WakeLatency()
