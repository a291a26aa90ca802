"""What a sweep can vary: the load's size and streams, and settings of the host and of the clients."""

from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager

from msgspec.structs import replace

from nictune.app.files.demos import DemoFiles
from nictune.app.files.loads import checked_field
from nictune.app.workflows.change import proposals
from nictune.app.workflows.change.lease import Lease, require_temporary
from nictune.app.workflows.change.transitions import commands_between
from nictune.app.workflows.host.session import Session
from nictune.core.change.plan import Plan, Policy
from nictune.core.errors import InputError
from nictune.core.host.keys import key_matches
from nictune.core.host.settings import Values
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Commands
from nictune.core.measure.sweep import LOAD_KEYS

from .harm_watch import HarmWatch, resets_of

_HOST = ""  # among the names of the clients
_EVERY_CLIENT = "clients"


def _owners(session: Session, load: LoadSpec, key: str) -> tuple[list[str], str]:
    """The machines that a key is for come with the key as they know it."""
    prefix, colon, _ = key.partition("/")[0].rpartition(":")
    if not colon or session.host.find_nic(key.partition("/")[0]):
        return [_HOST], key
    hosts = [] if load.passive else [client.host for client in load.clients]
    named = {f"client{number}": [host] for number, host in enumerate(hosts, 1)} | {_EVERY_CLIENT: hosts}
    if not (owners := [prefix] if prefix in hosts else named.get(prefix)):
        remedy = f"Its clients are: {', '.join(hosts) or 'none'}. `{_EVERY_CLIENT}:` means all of them."
        raise InputError(f"The load has no client named {prefix!r}.", remedy)
    return list(dict.fromkeys(owners)), key[len(prefix) + 1 :]


class SweepTargets:
    def __init__(
        self, session: Session, load: LoadSpec, sessions: dict[str, Session], policy: Policy
    ) -> None:
        self._session, self._load, self._policy = session, load, policy
        self.leases = {name: Lease(each, name) for name, each in sessions.items()}
        self._at_start = {name: each.host for name, each in sessions.items()}
        self._in_force: dict[str, list[tuple[str, str]]] = {}  # by machine, what is in force
        self.harm_watch = HarmWatch(session, load)

    def _settings(self, key: str) -> Iterator[tuple[str, str]]:
        owners, own_key = ([], key) if key in LOAD_KEYS else _owners(self._session, self._load, key)
        return ((owner, own_key) for owner in owners)

    async def read_start(self, keys: Iterable[str]) -> None:
        """The starting state must include the settings that are only read when asked for."""
        for key in keys:
            for owner, own_key in self._settings(key):
                await proposals.look_up(self.leases[owner].session, own_key)
        self._at_start = {name: lease.session.host for name, lease in self.leases.items()}

    def load_for(self, values: Values) -> LoadSpec:
        load = self._load
        if load.passive and values.keys() & LOAD_KEYS:
            raise InputError("Without a load there is no size or streams to vary.")
        if "size" in values:
            size = checked_field("size", values["size"])
            load = replace(load, size=size, clients=tuple(replace(c, size=None) for c in load.clients))
        if "streams" in values:
            streams = checked_field("streams", values["streams"])
            load = replace(load, clients=tuple(replace(c, streams=streams) for c in load.clients))
        return load.checked()

    def _own(self, owner: str, values: Values) -> list[tuple[str, str]]:
        return [
            (own, value)
            for key, value in values.items()
            for name, own in self._settings(key)
            if name == owner
        ]

    async def proposal(self, owner: str, values: Values) -> proposals.Proposal:
        session, nothing = self.leases[owner].session, proposals.Staged(policy=self._policy)
        proposal = proposals.propose(
            session, await proposals.assign_all(session, nothing, self._own(owner, values))
        )
        require_temporary(proposal.plan)
        return proposal

    async def check(self, values: Values) -> tuple[list[str], int]:
        """It returns the commands that lead to the values, and how many of them reset a link.

        Values that are plainly wrong raise InputError.
        """
        self.load_for(values)
        lines, resets = [], 0
        for owner, lease in self.leases.items():
            plan = (await self.proposal(owner, values)).plan
            resets += len(resets_of(plan))
            for step in plan.steps:
                lines.append(
                    f"{step.command.line}  # {'; '.join([f'on {lease.session.host.name}', *step.risks])}"
                )
        return lines, resets

    async def switch_to(self, values: Values) -> None:
        """Every point is set from the starting state: none inherits another's side effects, the commands are
        those of the preview, and after a crash one undo restores a host."""
        self.load_for(values)
        for owner, lease in self.leases.items():
            if self._in_force.get(owner) != (own := self._own(owner, values)):
                self._in_force.pop(owner, None)
                self._expect_resets(owner, await lease.restore())
                proposal = await self.proposal(owner, values)
                self._expect_resets(owner, proposal.plan)
                await lease.apply(proposal)
                self._in_force[owner] = own

    def _expect_resets(self, owner: str, plan: Plan) -> None:
        self.harm_watch.expect([nic if owner == _HOST else f"{owner}:{nic}" for nic in resets_of(plan)])

    async def restore(self) -> None:
        """The host is restored before the clients, as it is its traffic that is watched."""
        self._in_force.clear()
        for owner, lease in self.leases.items():
            self._expect_resets(owner, await lease.restore())

    async def read(self, key: str, values: Values) -> str:
        """Where a key stands for several settings that differ, each value is given once."""
        if key in LOAD_KEYS:
            return str(checked_field(key, values[key]))
        found: dict[str | None, None] = {}
        for owner, own_key in self._settings(key):
            session = self.leases[owner].session
            patterns = await proposals.look_up(session, own_key)
            settings = [
                s for s in session.host.settings.values() if any(key_matches(p, s.key) for p in patterns)
            ]
            found |= {setting.value: None for setting in [s for s in settings if s.editable] or settings}
        return " ".join(value or "unknown" for value in found) or "unknown"

    async def read_clients(self) -> Values:
        values: Values = {}
        for name, lease in self.leases.items():
            if name != _HOST:
                await lease.session.refresh()
                host = lease.session.host
                pins = {queue.cpus_key for queue in host.queues} if host.is_balanced else ()
                values |= {f"{name}:{key}": value for key, value in host.values().items() if key not in pins}
        return values

    def commands(self) -> Commands:
        """They lead from the starting state to this one, and back."""
        apply, undo = list[str](), list[str]()
        for name, lease in self.leases.items():
            own = commands_between(lease.session.platform, self._at_start[name], lease.session.host)
            heading = [f"# on {name or self._session.host.name}"] if len(self.leases) > 1 else []
            apply += [*heading, *own.apply] if own.apply else []
            undo += [*heading, *own.undo] if own.undo else []
        return Commands(tuple(apply), tuple(undo))


@asynccontextmanager
async def open_targets(
    session: Session, load: LoadSpec, keys: Iterable[str], policy: Policy
) -> AsyncIterator[SweepTargets]:
    """It connects to the clients that `keys` name. Only machines that may be changed get a lease."""
    owners = (owner for key in keys if key not in LOAD_KEYS for owner in _owners(session, load, key)[0])
    async with AsyncExitStack() as connections:
        sessions = {}
        for name in sorted(set(owners)):
            if name == _HOST:
                sessions[name] = session
                continue
            connection = await session.connection.to_client(name, DemoFiles())
            connections.push_async_callback(connection.transport.close)
            sessions[name] = Session(connection, await connection.platform.survey())
        yield SweepTargets(session, load, sessions, policy)
