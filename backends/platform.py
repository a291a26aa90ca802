"""What the workflows need from an operating system."""

from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

from msgspec import Struct

from nictune.core.change.plan import Plan, Policy, Step
from nictune.core.counters.reading import Counters
from nictune.core.host.host import Host, Nic
from nictune.core.host.settings import Values

from .counter_table import CounterTable
from .transports.requests import Reply


class Sample(Struct, frozen=True):
    counters: Counters
    host: Host  # with the settings that were read along
    reshaped: bool  # CPUs, IRQs or NICs came or went: time for a new survey


class Platform(Protocol):
    has_units: bool  # whether `boot_unit` has anything to offer
    counter_table: CounterTable

    async def survey(self, previous: Host | None = None) -> Host:
        """A survey reads everything, including whatever `previous` had been asked to look up."""

    async def reread(self, host: Host, keys: Iterable[str]) -> Host: ...

    async def look_up(self, host: Host, pattern: str) -> tuple[Host, Sequence[str]]:
        """Some settings exist only when asked for. The sequence holds the key patterns that are meant."""

    async def refuse_losses(self, host: Host, values: Values) -> None:
        """A value that would also destroy something that cannot be saved raises InputError."""

    async def sample(
        self,
        host: Host,
        nics: Sequence[str],
        keys: Iterable[str] = (),
        counters: Collection[str] | None = None,
    ) -> Sample:
        """One batch reads the counters, the drivers' own for `nics`, and the settings `keys`.

        Of the table, it reads the entries whose keys are in `counters`, or else all. The rest are unknown.
        """

    def counts_drops(self, nic: Nic, name: str) -> bool:
        """The answer says whether the driver's own counter of this name is of lost packets."""

    def foresee(self, host: Host, wanted: Values) -> Host:
        """The host comes back with the queues that it will have once `wanted` is applied."""

    def complete(self, host: Host, wanted: Values, policy: Policy) -> Values:
        """The values that `wanted` implies are added to it."""

    def plan(self, host: Host, wanted: Values) -> Plan: ...

    def resolve(self, host: Host, step: Step) -> Sequence[Step]:
        """A late step becomes concrete once the steps before it have run."""

    async def settle(self, host: Host, step: Step) -> Host:
        """Once the step has taken hold, all that it may have changed is read back."""

    def explain(self, step: Step, reply: Reply) -> str:
        """The text says why the step was refused, and what to do."""

    def drift_cause(self, host: Host, key: str) -> str: ...

    def boot_script(self, host: Host, wanted: Values) -> str: ...

    def boot_unit(self, host: Host, wanted: Values) -> str: ...

    def rescue_script(self, host: Host, plan: Plan) -> str:
        """The script restores what `plan` disturbs, however far it got, and is safe to run twice."""
