"""Everything that a search may try on one host, and the settings that a choice comes to."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.display.text import listed
from nictune.core.host.host import Host, queue_named_in
from nictune.core.host.keys import BALANCER, is_boot_key, is_for_cpus
from nictune.core.host.settings import Risk, Values
from nictune.core.placement.presets import SPREAD, layout_names, layout_pins

from .factors import Factor, Kind, Option, Variable, bindings, ladder
from .result import Choice, SearchScope

PLACEMENT, ADVISED = "placement", "as advised"
BLIND_DELAY = 50  # µs of coalescing, beyond which a search goes only if it measures latency
_NEVER = (Risk.REBOOT, Risk.NO_UNDO, Risk.UNVETTED, Risk.RESTARTS_INETD)

_Pick = tuple[str, str]  # a factor, and one of its options


class Candidate(Struct, frozen=True):
    choice: Choice
    settings: Values


def forbidden(risks: Sequence[Risk], scope: SearchScope) -> Risk | None:
    agreed = {Risk.RESETS_LINK: scope.resets, Risk.RESTRICTED: scope.restricted}
    return next((risk for risk in risks if risk in _NEVER or not agreed.get(risk, True)), None)


def _is_pin(key: str) -> bool:
    return key.endswith("/cpus") and queue_named_in(key) is not None


class Space:
    """It grows as findings come in. `foresee` gives the host with the queues that some settings leave."""

    def __init__(
        self,
        host: Host,
        scope: SearchScope,
        variables: Sequence[Variable],
        kinds: Mapping[str, Kind],
        foresee: Callable[[Host, Values], Host],
        packets: Mapping[str, float],
        sees_latency: bool,
    ) -> None:
        self._kinds, self._sees_latency = kinds, sees_latency
        self._held_back: dict[str, None] = {}  # the delays that were not raised for want of that
        self._host, self._scope, self._foresee, self._packets = host, scope, foresee, packets
        self._variables = [variable for variable in variables if variable.nic in scope.ports]
        self._known: dict[tuple[tuple[str, str], ...], Candidate] = {}
        self.obstacles: dict[str, Risk] = {}  # by key, why it is left out although its kind is allowed
        self.advice: Choice = {}  # every fix that the findings offered for the starting state
        self.factors = {factor.name: factor for factor in self._standard_factors()}

    def _standard_factors(self) -> Iterator[Factor]:
        host, ports = self._host, [self._host.nic(name) for name in self._scope.ports]
        if Kind.PLACEMENT in self._scope.kinds and layout_pins(host, ports, SPREAD, {}):
            yield Factor(PLACEMENT, tuple(map(Option, layout_names(host, ports))))
        for kind in (Kind.COALESCING, Kind.QUEUES, Kind.RINGS):
            of_kind = (variable for variable in self._variables if variable.kind is kind)
            if variables := [variable for variable in of_kind if all(map(self._allows, variable.keys))]:
                yield ladder(host, variables, self._allows_value)
        keys = [key for process in host.processes if self._allows(key := process.cpus_key)]
        if keys and (options := bindings(host, keys, {port.node for port in ports})):
            yield Factor(Kind.APPLICATION.value, options)

    def _variable_of(self, key: str) -> Variable | None:
        return next((variable for variable in self._variables if key in variable.all_keys), None)

    def kind_of(self, key: str) -> Kind:
        """A fix may name a queue that does not exist yet."""
        if variable := self._variable_of(key):
            return variable.kind
        return self._kinds.get(key, Kind.PLACEMENT if queue_named_in(key) else Kind.TUNABLES)

    def _allows(self, key: str) -> bool:
        owner = "" if is_for_cpus(key) else key.partition("/")[0]
        nic = next((nic for nic in self._host.nics if owner in (nic.name, *nic.interfaces)), None)
        ours = nic is None or any(port.name in self._scope.ports for port in self._host.ports(nic.name))
        if not ours or self.kind_of(key) not in self._scope.kinds:
            return False
        setting = self._host.settings.get(key)
        risks = setting.risks if setting else ()
        if risk := Risk.REBOOT if is_boot_key(key) else forbidden(risks, self._scope):
            self.obstacles[key] = risk
        return not risk and (setting is None or setting.editable)

    def _allows_value(self, key: str, value: str) -> bool:
        delay = self._variable_of(key)
        if self._sees_latency or not delay or delay.kind is not Kind.COALESCING or not value.isdecimal():
            return True
        if int(value) <= max(BLIND_DELAY, delay.number(self._host) or 0):
            return True
        self._held_back[key] = None
        return False

    def advise(self, fixes: Sequence[Values], at_start: bool) -> None:
        """Fixes become options, the gravest first. Pins that mend another state are no use."""
        wanted = {key: value for fix in reversed(fixes) for key, value in fix.items()}
        by_factor: dict[str, Values] = {}
        for key, value in wanted.items():
            of_use = not self._host.holds(key, value) and (at_start or not _is_pin(key))
            if of_use and self._allows(key) and self._allows_value(key, value):
                by_factor.setdefault(self._factor_of(key), {})[key] = value
        if PLACEMENT in by_factor:
            by_factor.pop(BALANCER, None)  # a pin brings that along
        choice = {name: self._offer(name, values) for name, values in by_factor.items()}
        self.advice = choice if at_start else self.advice

    def _factor_of(self, key: str) -> str:
        if _is_pin(key):
            return PLACEMENT
        if variable := self._variable_of(key):
            return next(each.name for each in self._variables if each.kind is variable.kind)
        return Kind.APPLICATION.value if self.kind_of(key) is Kind.APPLICATION else key.rpartition("/")[2]

    def _offer(self, name: str, values: Values) -> str:
        """The option with these values goes first, and its name is returned."""
        factor = self.factors.get(name, Factor(name, ()))
        option = next((option for option in factor.options if option.values == values), None)
        if option is None:
            different = list(dict.fromkeys(values.values()))
            text = different[0] if len(different) == 1 and name != PLACEMENT else ADVISED
            on_ladder = text.isdecimal() and any(each.rung is not None for each in factor.options)
            rung = int(text) if on_ladder else None
            while any(each.name == text for each in factor.options):
                text += "'"
            option = Option(text, values, rung)
        others = (each for each in factor.options if each is not option)
        self.factors[name] = replace(factor, options=(replace(option, first=True), *others))
        return option.name

    def steps_from(self, choice: Choice, refused: Collection[_Pick]) -> Iterator[_Pick]:
        """The likeliest come first."""
        for name, factor in self.factors.items():
            barred = [option for each, option in refused if each == name]
            yield from ((name, option.name) for option in factor.within_reach(choice.get(name), barred))

    def candidate(self, choice: Choice) -> Candidate:
        """Its choice has only the factors that come to a change."""
        ordered = tuple((name, choice[name]) for name in self.factors if name in choice)
        if ordered not in self._known:
            self._known[ordered] = self._resolve(dict(ordered))
        return self._known[ordered]

    def _resolve(self, choice: Choice) -> Candidate:
        host = self._host
        parts = {
            name: {k: v for k, v in self.factors[name].option(option).values.items() if not host.holds(k, v)}
            for name, option in choice.items()
        }
        future = self._foresee(host, {k: v for n, p in parts.items() if n != PLACEMENT for k, v in p.items()})
        if PLACEMENT in self.factors:
            parts[PLACEMENT] = self._pins(future, choice.get(PLACEMENT))
        parts = {n: {k: v for k, v in part.items() if k in future.settings} for n, part in parts.items()}
        settings = {key: value for part in parts.values() for key, value in part.items()}
        return Candidate({name: option for name, option in choice.items() if parts[name]}, settings)

    def _pins(self, future: Host, name: str | None) -> Values:
        """Other queues lose their pins and their share of the flows, so they are spread unless told how."""
        host, ports = self._host, [future.nic(port) for port in self._scope.ports]
        reshaped = any(port != host.nic(port.name) for port in ports)
        if name not in (None, ADVISED) or reshaped:
            rule = name if name and name != ADVISED else SPREAD
            pins = layout_pins(future, ports, rule, {} if reshaped else self._packets)
        elif name:  # a queue that the fix leaves where it is must be there too when the plan is applied
            keys = layout_pins(host, ports, SPREAD, {})
            staying = {key: value for key in keys if (value := host.value(key))}
            pins = staying | self.factors[PLACEMENT].option(name).values
        else:
            return {}
        held = not host.is_balanced and all(host.holds(k, v) for k, v in pins.items())
        return {} if held and not reshaped else pins

    @property
    def needs_resets(self) -> bool:
        return Risk.RESETS_LINK in self.obstacles.values()

    @property
    def has_restricted(self) -> bool:
        return any(Risk.RESTRICTED in setting.risks for setting in self._host.settings.values())

    @property
    def resets_per_change(self) -> int:
        """Every variable may change. A finding's fix may reset a link too, so it is at least 1."""
        keys = (variable.keys[0] for variable in self._variables if variable.kind in self._scope.kinds)
        return max(1, sum(Risk.RESETS_LINK in self._host.settings[key].risks for key in keys))

    def untried(self) -> tuple[str, ...]:
        risks = dict.fromkeys(self.obstacles.values())
        keys = ((risk, [key for key, each in self.obstacles.items() if each is risk]) for risk in risks)
        lines = [f"Not tried ({risk}): {listed(names, 4)}." for risk, names in keys]
        if self._held_back:
            delays = listed(list(self._held_back), 4)
            lines.append(f"Not tried (the load measures no latency): raising {delays} past {BLIND_DELAY} µs.")
        return tuple(lines)
