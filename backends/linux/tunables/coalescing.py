"""Interrupt coalescing, in the one order that every driver takes: adaptive off, the numbers, adaptive on.

Intel's drivers refuse a number while adaptive is on. mlx5 and bnxt_en drop one that comes with the switch.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from nictune.backends.linux import ethtool
from nictune.backends.linux.drivers import driver_named
from nictune.backends.transports.requests import Answers
from nictune.backends.tunables.base import last_part
from nictune.core.change.command import Run
from nictune.core.change.plan import Step
from nictune.core.display.text import listed
from nictune.core.host.host import Host, Nic
from nictune.core.host.settings import ON_OFF, Change, Integers, Risk, Setting, Values
from nictune.core.search.factors import Kind, Variable

from .port import PortTunable

_SWITCHES = ("adaptive-rx", "adaptive-tx")
# The numbers that an adaptive mode overrules, each with its switch. The others steer that mode.
_OVERRULED = {f"{way}-{unit}": f"adaptive-{way}" for way in ("rx", "tx") for unit in ("usecs", "frames")}
_PUT_BACK = "the switch may have loaded the driver's defaults"


class Coalescing(PortTunable):
    kind, query = "coalesce", ("-c",)
    searched_as = Kind.COALESCING

    def variables(self, host: Host, nic: Nic) -> list[Variable]:
        return [delay_variable(host, nic)]

    def requests(self, host: Host, subject: str) -> list[Run]:
        nic = host.nic(subject)
        by_queue = Run(("ethtool", "--per-queue", subject, "--show-coalesce"), root=True)
        may_differ = nic.rx_rings > 1 and driver_named(nic.driver).coalesces_by_queue
        return [*super().requests(host, subject), *([by_queue] if may_differ else [])]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        """`ethtool -c` shows one queue's values, and `ethtool -C` writes those of all."""
        nic, by_queue = host.nic(subject), self.requests(host, subject)[1:]
        uneven = any(_queues_differ(nic, answers.output(query)) for query in by_queue)
        for setting in super().settings(host, subject, answers):
            if uneven:
                about = f"{setting.about} The queues have values of their own, which any change overwrites."
                setting = replace(setting, about=about, risks=(*setting.risks, Risk.NO_UNDO))
            yield setting

    def parse(self, nic: Nic, text: str) -> Iterator[Setting]:
        for name, value in ethtool.parse_coalesce(text).items():
            legal = Integers(0, 2**31 - 1) if value.isdecimal() else ON_OFF
            yield self.setting(nic, name, value, legal, _about(nic, name))

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        settings = (s for s in host.settings.values() if (s.kind, s.subject) == (self.kind, subject))
        now = {last_part(setting.key): setting.value for setting in settings}
        goal = {name: wanted.get(_key(subject, name), value) for name, value in now.items()}
        asked = [last_part(change.key) for change in changes]
        numbers = [name for name in asked if name not in _SWITCHES]
        in_the_way = {switch for name in numbers for switch in _switches_over(name)}
        in_the_way |= {name for name in asked if goal[name] == "off"}
        off = [name for name in _SWITCHES if name in now and name in in_the_way and now[name] != "off"]
        on = [name for name in _SWITCHES if (name in off or name in asked) and goal[name] == "on"]
        numbers += [name for name in _overruled_by(off) if name in now and name not in numbers]
        # Linux 6.1's mlx5 can hold numbers while adaptive is on, and only this brings those back.
        again = [name for name in _overruled_by(on) if name in numbers or _key(subject, name) in wanted]

        def step(names: Sequence[str], old: dict[str, str | None], new: dict[str, str | None]) -> Step:
            own = [Change(_key(subject, name), old[name], new[name]) for name in names]
            return self.step(host, subject, own)

        switched_off = now | dict.fromkeys(off, "off")
        if off:
            yield step(off, now, switched_off)
        if numbers:
            yield step(numbers, now, goal)
        if on:
            yield step(on, switched_off, goal)
        if again:
            yield replace(step(again, goal, goal), remark=_PUT_BACK)

    def script_line(self, host: Host, step: Step, nic_word: str) -> str | None:
        if step.remark != _PUT_BACK or not isinstance(step.command, Run):
            return None
        pairs = [(last_part(change.key), change.new or "") for change in step.changes]
        held = " && ".join(f"ethtool -c {nic_word} | grep -qx '{name}:[[:space:]]*{n}'" for name, n in pairs)
        return f"{held} || {step.command.line_with(nic_word)}"


def _key(nic: str, name: str) -> str:
    return f"{nic}/{Coalescing.kind}/{name}"


def delay_variable(host: Host, nic: Nic) -> Variable:
    """A driver's adaptive mode is chosen either by special values of rx-usecs, or by a switch."""
    key, switch = _key(nic.name, "rx-usecs"), _key(nic.name, "adaptive-rx")
    delay = Variable(Kind.COALESCING, nic.name, (key,))
    if modes := driver_named(nic.driver).adaptive_usecs:
        return replace(delay, adaptive={key: modes[-1]}, modes=modes)
    return replace(delay, fixed={switch: "off"}, adaptive={switch: "on"}) if host.value(switch) else delay


def _switches_over(number: str) -> Sequence[str]:
    """ice refuses rx-usecs-high while either switch is on."""
    return [_OVERRULED[number]] if number in _OVERRULED else _SWITCHES


def _overruled_by(switches: Collection[str]) -> list[str]:
    return [number for number, switch in _OVERRULED.items() if switch in switches]


def _settings_in(host: Host, wanted: Values) -> list[Setting]:
    settings = (host.settings[key] for key in wanted if key in host.settings)
    return [setting for setting in settings if setting.kind == Coalescing.kind]


def implied_switches(host: Host, wanted: Values) -> Values:
    """A number has no effect until its adaptive mode is off."""
    numbers = ((setting.subject, last_part(setting.key)) for setting in _settings_in(host, wanted))
    switches = (_key(nic, _OVERRULED[name]) for nic, name in numbers if name in _OVERRULED)
    return {key: "off" for key in switches if host.value(key) == "on"}


def for_script(host: Host, wanted: Values) -> tuple[Host, Values]:
    """A script cannot know how the switches will stand, and has to leave them as they stand now."""
    numbers = [setting for setting in _settings_in(host, wanted) if last_part(setting.key) not in _SWITCHES]
    keys = (_key(s.subject, switch) for s in numbers for switch in _switches_over(last_part(s.key)))
    present = {key: value for key in keys if (value := host.value(key))}
    wanted = present | wanted
    switches = [setting for setting in _settings_in(host, wanted) if last_part(setting.key) in _SWITCHES]
    return host.with_settings(replace(switch, value=None) for switch in switches), wanted


def _queues_differ(nic: Nic, text: str) -> bool:
    """Some drivers show the numbers that the adaptive mode has chosen for the moment."""
    queues = [ethtool.parse_coalesce(part) for part in re.split(r"(?m)^Queue: [0-9]+$", text)[1:]]
    queues = queues[: min(nic.rx_rings, nic.tx_rings)]  # the others show zeros for the way that they lack
    fixed = [{name: n for name, n in q.items() if q.get(_OVERRULED.get(name, "")) != "on"} for q in queues]
    return any(queue != fixed[0] for queue in fixed)


def _about(nic: Nic, name: str) -> str:
    if name.startswith("adaptive"):
        return (
            "Lets the driver vary the delay with the load: good on mixed traffic, less predictable latency."
        )
    if "frames" in name:
        return "Packets to gather before interrupting. Fewer costs CPU; more adds latency."
    cost = "Less costs CPU; more adds latency."
    if name == "rx-usecs" and (modes := driver_named(nic.driver).adaptive_usecs):
        special = f"{listed(modes)} {'selects' if len(modes) == 1 else 'select'}"
        return f"Microseconds between interrupts. {cost} {special} an adaptive mode."
    if "usecs" in name:
        return f"Microseconds to wait before interrupting. {cost}"
    return "Steers the driver's adaptive coalescing, which trades CPU time against latency."
