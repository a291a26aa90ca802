"""A demo host behind the same seam as a real one."""

from collections.abc import Sequence
from functools import cached_property

from nictune.backends.clock import Clock
from nictune.backends.demos import DemoTransport
from nictune.backends.load.base import LoadRun
from nictune.backends.transports.base import Access, RollbackTimer
from nictune.backends.transports.requests import Answers, Reply, Request
from nictune.core.change.command import Command, Run
from nictune.core.measure.load_spec import LoadSpec

from .aix.partition import boot
from .demo_names import find_demo
from .failure import Failure
from .ledger import SimLedger, SimTimer
from .linux.system import LinuxSystem
from .machine import Machine
from .scenario import Scenario, client_scenario
from .state import State, decode_state, encode_state, fresh_state
from .store import DemoStore, Memory


def booted(scenario: Scenario, before: State | None = None) -> State:
    """Only what AIX had saved for this boot is kept."""
    if scenario.aix is None:
        return fresh_state(scenario)
    return boot(scenario, before.aix.saved if before and before.aix else None)


class SimTransport(DemoTransport):
    user = "root"

    def __init__(
        self, name: str, clock: Clock, store: DemoStore, read_only: bool, scenario: Scenario | None = None
    ) -> None:
        super().__init__(read_only)
        self.access = Access.ROOT
        self.name, self.scenario = (name, scenario) if scenario else find_demo(name, store)
        self._store = store
        self._clients: dict[str, SimTransport] = {}
        self._stored: bytes | None = None  # what the store held when we last looked or wrote
        self._machine = Machine(self.scenario, self._state_in(store.load(self.name)), clock)
        self._linux = None if self.scenario.aix else LinuxSystem(self._machine)
        self._encoded = encode_state(self._machine.state)  # the settings that the system was built for

    @cached_property
    def ledger(self) -> SimLedger:
        return SimLedger(self.name, self._store)

    def guard(self, name: str) -> RollbackTimer:
        return SimTimer(name, self.ledger, self.change)

    async def connect(self) -> None:
        self.ledger.fire_due_timers()
        self._synchronise()

    async def close(self) -> None:
        pass

    async def ask(self, requests: Sequence[Request]) -> Answers:
        self._synchronise()
        answers = Answers()
        for request in dict.fromkeys(requests):
            if isinstance(request, Run):
                answers.replies[request] = self._run(request)
            elif self._linux:  # nictune reads no file on AIX
                self._linux.look(request, answers)
        self._keep_changes()
        return answers

    async def _change(self, command: Command) -> Reply:
        self._synchronise()
        reply = self._run(command)
        self._keep_changes()
        return reply

    def _run(self, command: Command) -> Reply:
        try:
            if self._linux:
                return Reply(0, self._linux.execute(command))
            from .aix.system import execute  # the other demos start sooner without it

            return Reply(0, execute(self._machine, command))
        except Failure as failure:
            return Reply(failure.status, failure.output)

    def load_run(self, spec: LoadSpec) -> LoadRun:
        from .load import SimLoad

        self.require_writable()
        return SimLoad(spec, self._machine, self._synchronise, lambda name: self.client(name)._machine)

    def reboot(self) -> None:
        self._synchronise()
        self._store.save(self.name, encode_state(booted(self.scenario, self._machine.state)))
        self._synchronise()

    def settings(self) -> bytes:
        self._synchronise()
        return self._encoded

    def boot_with(self, settings: bytes) -> None:
        """They are those of this host's twin."""
        state = decode_state(settings, self.scenario)
        assert state
        state.boot_id = booted(self.scenario).boot_id
        self._synchronise()
        self._store.save(self.name, encode_state(state))
        self._synchronise()

    def twin(self, clock: Clock) -> "SimTransport":
        """It is the same host, untouched, and nothing of it is kept."""
        return SimTransport(self.name, clock, Memory(), False, self.scenario)

    def client(self, name: str) -> "SimTransport":
        if name not in self._clients:
            scenario = client_scenario(name, self.scenario.client_rx_usecs)
            self._clients[name] = SimTransport(name, self._machine.clock, Memory(), self.read_only, scenario)
        return self._clients[name]

    def _synchronise(self) -> None:
        """The store comes first: another process may have stopped the irqbalance that is due here."""
        stored = self._store.load(self.name)
        if stored != self._stored:
            self._machine.adopt(self._state_in(stored))
            self._note_settings()
        self._machine.catch_up()
        self._keep_changes()

    def _state_in(self, stored: bytes | None) -> State:
        if stored and (state := decode_state(stored, self.scenario)):
            self._stored = stored
            return state
        state = booted(self.scenario)
        self._save(encode_state(state))
        return state

    def _keep_changes(self) -> None:
        if encode_state(self._machine.state) != self._encoded:
            self._note_settings()
            self._save(self._encoded)

    def _note_settings(self) -> None:
        self._encoded = encode_state(self._machine.state)
        self._machine.reroute()
        self._linux = None if self.scenario.aix else LinuxSystem(self._machine)

    def _save(self, encoded: bytes) -> None:
        self._store.save(self.name, encoded)
        self._stored = encoded
