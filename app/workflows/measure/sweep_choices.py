"""What a sweep could vary on a host, each with values to begin with."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from nictune.app.workflows.host.session import Session
from nictune.core.display.text import natural
from nictune.core.host.host import Host, Nic
from nictune.core.host.keys import is_boot_key
from nictune.core.host.settings import Choices, Integers, Risk, Setting, Values
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.sweep import Axis
from nictune.core.search.factors import Kind, Variable, ladder

_MOST_VALUES = 8
_NOT_OFFERED = {Risk.REBOOT, Risk.NO_UNDO, Risk.RESTRICTED}
_SIZES = ("64", "256", "1024", "4096", "16384")
_STREAMS = ("1", "4", "16", "64")


class SweepChoice(Struct, frozen=True):
    axis: Axis
    about: str
    held: Values = {}  # what else its values need to take hold


def sweep_choices(session: Session, ports: Sequence[Nic], load: LoadSpec) -> dict[str, SweepChoice]:
    """By key. What a search would vary comes first, then the load, then the other settings."""
    host, tunables = session.host, session.platform.tunables
    kinds = (Kind.COALESCING, Kind.QUEUES, Kind.RINGS)
    variables = (tunables.variable(host, port, kind) for port in ports for kind in kinds)
    found = [_of_variable(host, variable) for variable in variables if variable]
    if not (load.passive or load.is_command):
        found.append(SweepChoice(Axis("size", _SIZES), "The bytes in each message of the load."))
    if not load.passive and (not load.is_command or "streams" in load.variables(0)):
        found.append(SweepChoice(Axis("streams", _STREAMS), "The number of streams from each client."))
    found += _of_settings(host, {port.name for port in ports})
    choices: dict[str, SweepChoice] = {}
    for choice in found:
        setting = host.settings.get(choice.axis.key)
        if len(choice.axis.values) > 1 and not (setting and _NOT_OFFERED.intersection(setting.risks)):
            choices.setdefault(choice.axis.key, choice)
    return choices


def _of_variable(host: Host, variable: Variable) -> SweepChoice:
    options = ladder(host, [variable], lambda key, value: True).options
    rungs = sorted(option.rung for option in options if option.rung is not None)
    held = {key: value for key, value in variable.fixed.items() if host.value(key) != value}
    setting = host.settings[variable.keys[0]]
    return SweepChoice(Axis(setting.key, tuple(map(str, rungs))), _about(setting), held)


def _of_settings(host: Host, ports: set[str]) -> Iterator[SweepChoice]:
    """Those of the ports come before the host's own. Other NICs' are left out."""
    others = {nic.name for nic in host.nics} - ports
    settings = (s for s in host.settings.values() if s.subject not in others and not is_boot_key(s.key))
    for setting in sorted(settings, key=lambda s: (s.subject not in ports, natural(s.key))):
        yield SweepChoice(Axis(setting.key, _values(setting)), _about(setting))


def _about(setting: Setting) -> str:
    return f"Now {setting.value}. {setting.about}"


def _values(setting: Setting) -> tuple[str, ...]:
    """Numbers double from the present one, as less of an MTU or a buffer is likelier to do harm."""
    legal, value = setting.legal, setting.value or ""
    if isinstance(legal, Choices):
        return legal.values[:_MOST_VALUES]
    if not (isinstance(legal, Integers) and value.isdecimal()):
        return ()
    now = int(value)
    wanted = [now * 2**power for power in range(4)] if now else [0, 1, 10, 100]
    wanted = wanted if now < legal.high else [now // 4, now // 2, now]
    steps = {(min(max(number, legal.low), legal.high) - legal.low) // legal.step for number in wanted}
    return tuple(str(legal.low + step * legal.step) for step in sorted(steps))
