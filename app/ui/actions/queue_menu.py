"""The menu of one queue, or of several: where to put them, and what else is known of them."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from itertools import groupby

from nictune.app.ui.dialogs.base import Menu
from nictune.app.ui.view import HostView
from nictune.app.workflows.change import proposals
from nictune.app.workflows.host.findings import stage_fix
from nictune.core.display.text import counted, listed, natural
from nictune.core.errors import InputError
from nictune.core.findings.subjects import concerns_queues
from nictune.core.host.cpulist import ANY, NONE, format_list
from nictune.core.host.settings import CpuBinding
from nictune.core.host.topology import Cpu

from .follow import follow_packet, open_tunables

_Choice = tuple[str, str, Callable[[], Awaitable[None]]]  # its name, its explanation, and what it does


class QueueMenu:
    def __init__(self, view: HostView, ids: Collection[str]) -> None:
        self._view, self._ids = view, sorted(ids, key=natural)
        host = view.host
        self._keys = [f"{id_}/{view.layer}" for id_ in self._ids]
        self._future = view.session.platform.foresee(host, view.staged.wanted).with_values(view.staged.wanted)
        keys = set(self._keys)
        self._queues = [queue for queue in self._future.queues if queue.cpus_key in keys]
        self._nics = list(dict.fromkeys(id_.partition("/")[0] for id_ in self._ids))
        self._homes = {nic.node for nic in host.nics if nic.name in self._nics} - {None}

    @property
    def _name(self) -> str:
        if len(self._nics) == 1 and len(self._ids) <= 3:
            return f"{self._nics[0]} {listed([id_.partition('/')[2] for id_ in self._ids])}"
        return f"{counted(len(self._ids), 'queue')} of {listed(self._nics, 2)}"

    async def ask(self) -> None:
        if not self._ids:
            raise InputError("There is no queue here.", "Choose a row of the map first.")
        choices = {**self._moves(), **self._others()}
        if choice := await Menu(self._name, {key: each[:2] for key, each in choices.items()}).ask():
            await choices[choice][2]()

    def _moves(self) -> dict[str, _Choice]:
        settings = [self._future.settings.get(key) for key in self._keys]
        if not (editable := [setting for setting in settings if setting and setting.editable]):
            return {}
        topology, moves = self._view.host.topology, dict[str, _Choice]()
        taken = "the freest" if self._queues else "all"
        moves["cpu"] = "Move to a CPU…", "choose one by its load", partial(self._choose, "CPU")
        if len({cpu.core for cpu in topology.cpus}) < len(topology.cpus):
            moves["core"] = "Move to a core…", f"{taken} of its threads", partial(self._choose, "core")
        if len(topology.nodes) > 1:
            moves["node"] = "Move to a node…", f"{taken} of its CPUs", partial(self._choose, "node")
        if isinstance(editable[0].legal, CpuBinding):
            moves["all"] = "All CPUs", "unbind: the host chooses each time", partial(self._set, ANY)
        else:
            about = "no pin: the kernel picks one of them" if self._queues else "share the work among all"
            moves["all"] = "All CPUs", about, partial(self._set, format_list(topology.ids))
        if not self._queues:
            moves["none"] = "No CPUs", f"switch {self._view.layer.name} off here", partial(self._set, NONE)
        return moves

    def _others(self) -> dict[str, _Choice]:
        view, others = self._view, dict[str, _Choice]()
        if staged := [key for key in self._keys if key in view.staged.wanted]:
            others["unstage"] = "Unstage", f"drop {counted(len(staged), 'staged move')}", self._unstage
        self._findings = [f for f in view.findings or () if concerns_queues(f, view.host, self._ids)]
        if self._findings:
            others["findings"] = f"Findings ({len(self._findings)})", self._findings[0].title, self._explain
        about = f"the settings of {self._searched.rstrip('/')}"
        others["tunables"] = "Tunables", about, partial(open_tunables, self._searched)
        follow = partial(follow_packet, view, self._keys[0])
        others["follow"] = "Follow one packet", "from the wire to the application", follow
        return others

    async def _choose(self, kind: str) -> None:
        """The queues' own node comes first, and the cursor starts on the freest place there."""
        usable = [cpu for cpu in self._view.host.topology.in_layout_order() if not cpu.barred]
        usable.sort(key=lambda cpu: cpu.node not in self._homes)
        number = {"CPU": lambda c: c.id, "core": lambda c: c.core, "node": lambda c: c.node}[kind]
        places = {f"{kind} {each}": list(cpus) for each, cpus in groupby(usable, number)}
        tenants: dict[int, list[str]] = defaultdict(list)
        for queue in self._future.queues:
            if len(cpus := self._future.cpus(queue.cpus_key)) == 1:
                tenants[min(cpus)].append(f"{queue.nic} {queue.name}")
        held = {name: [each for cpu in cpus for each in tenants[cpu.id]] for name, cpus in places.items()}
        options = {name: (name, self._describe(cpus, held[name])) for name, cpus in places.items()}

        def rank(name: str) -> tuple[bool, bool, int, float]:
            first = places[name][0]
            return (
                first.node not in self._homes,
                first.isolated,
                len(held[name]),
                self._busy(places[name]) or 0,
            )

        if choice := await Menu(f"Move {self._name} to", options, min(places, key=rank, default=None)).ask():
            view, ids = self._view, [cpu.id for cpu in places[choice]]
            if self._queues:
                view.stage(proposals.drop(view.session, view.staged, self._queues, ids))
            else:
                await self._set(format_list(ids))

    def _busy(self, cpus: Sequence[Cpu]) -> float | None:
        loads = self._view.frame.cpus if self._view.frame else {}
        known = [loads[cpu.id].busy for cpu in cpus if cpu.id in loads]
        return sum(known) / len(known) if known else None

    def _describe(self, cpus: Sequence[Cpu], tenants: Sequence[str]) -> str:
        busy, node = self._busy(cpus), cpus[0].node
        facts = [
            "" if busy is None else f"{busy:3.0f}% busy",
            ("local " if node in self._homes else "remote") if self._homes else "",
            f"CPUs {format_list(cpu.id for cpu in cpus)}" if len(cpus) > 1 else "",
            "isolated" if all(cpu.isolated for cpu in cpus) else "",
            f"has {listed(tenants, 2)}" if tenants else "",
        ]
        return "  ".join(filter(None, facts))

    async def _set(self, text: str) -> None:
        view, settings = self._view, self._future.settings
        editable = (settings[key] for key in self._keys if key in settings and settings[key].editable)
        values = {setting.key: proposals.checked(view.host, setting, text) for setting in editable}
        view.stage(proposals.move(view.session, view.staged, values))

    async def _unstage(self) -> None:
        self._view.stage(self._view.staged.without(set(self._keys)))

    async def _explain(self) -> None:
        from nictune.app.ui.dialogs.findings import FindingList

        view = self._view
        if finding := await FindingList(view, self._findings).ask():
            view.stage(stage_fix(view.session, view.staged, finding))

    @property
    def _searched(self) -> str:
        return f"{self._nics[0]}/" if len(self._nics) == 1 else "/cpus"
