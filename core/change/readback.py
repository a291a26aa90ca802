"""What became of a step, judged by the values read back and not by its exit status."""

from collections.abc import Collection

from nictune.core.host.cpulist import parse_list
from nictune.core.host.host import Host
from nictune.core.host.keys import boot_key
from nictune.core.host.settings import Change, CpuBinding, Cpus, Integers, Risk, Setting, Values

from .plan import Status, Step


def judge(step: Step, host: Host, refusal: str | None, answered: bool) -> tuple[Status, str]:
    """`refusal` is the explained error, if the command failed."""
    missed = [change for change in step.changes if host.value(change.key) != change.new]
    if not missed and Risk.REBOOT in step.risks:
        return Status.PENDING, Risk.REBOOT.value
    if not missed:
        return _accepted(host, step)
    found = "; ".join(f"{change.key} reads {host.value(change.key) or 'nothing'}" for change in missed)
    if refusal is not None:
        return Status.REFUSED, refusal
    if not answered:
        return Status.UNKNOWN, f"The host did not answer, and {found}."
    if all(_is_near(change, host.settings.get(change.key)) for change in missed):
        return Status.ADJUSTED, found
    return Status.REFUSED, f"The command reported no error, but {found}."


def misses(wanted: Values, host: Host, missed_by_steps: Collection[str]) -> Values:
    """A value must read back exactly."""
    moving = host.balanced_pins

    def is_missed(key: str, value: str) -> bool:
        if key not in host.settings:  # only the reading right after its step can tell
            return key in missed_by_steps
        return host.value(key) != value and not awaits_reboot(host, key, value)

    return {key: value for key, value in wanted.items() if key not in moving and is_missed(key, value)}


def awaits_reboot(host: Host, key: str, value: str) -> bool:
    """The value is saved, and only a reboot can bring it into force."""
    needs_one = key in host.settings and Risk.REBOOT in host.settings[key].risks
    return needs_one and host.value(key) != value == host.value(boot_key(key))


def has_arrived(host: Host, key: str) -> bool:
    """As far as the host says, a pin's interrupts go to one of its CPUs."""
    setting = host.settings.get(key)
    if not (setting and isinstance(setting.legal, Cpus) and setting.effective and setting.value):
        return setting is not None
    return parse_list(setting.effective) <= parse_list(setting.value)


def _accepted(host: Host, step: Step) -> tuple[Status, str]:
    for key in (change.key for change in step.changes if not has_arrived(host, change.key)):
        return Status.PENDING, f"moves from CPU {host.settings[key].effective} at its next interrupt"
    return Status.APPLIED, ""


def _is_near(change: Change, setting: Setting | None) -> bool:
    """The host chose a nearby value, rather than ignoring the request."""
    if setting is None or setting.value is None or change.new is None:
        return False
    if isinstance(setting.legal, CpuBinding):
        return False
    if isinstance(setting.legal, Integers) and not {change.new, setting.value} & set(setting.legal.words):
        asked, got = int(change.new), int(setting.value)
        return setting.value != change.old or asked / 2 <= got <= asked * 2
    if isinstance(setting.legal, Cpus):  # the kernel leaves out CPUs that it will not use
        return frozenset() < parse_list(setting.value) < parse_list(change.new)
    return setting.value != change.old and setting.effective is None
