"""Which settings to read along with a tick, so that the map and drift stay true at a bounded cost."""

import math
from collections.abc import Sequence

from nictune.backends.tunables.base import Pace
from nictune.core.counters.frame import Frame
from nictune.core.counters.interrupts import flat
from nictune.core.host.settings import Setting

from .drift import applied_values
from .session import Session

SETTINGS_SECONDS = 2  # between two rounds
ROUND_KEYS = 128  # a round takes this many of those on the map, and as many of those that we set
APPLIED_ROUNDS = 4  # however many we set, all are read in this many rounds
CONTAINER_KEYS = 8  # a round takes this many of those that we set on containers' interfaces
_SELDOM_ROUNDS = 5  # as often as irqbalance acts


class _Cursor:
    """Each `take` goes on where the last one ended, and wraps around."""

    def __init__(self) -> None:
        self._next = 0

    def take(self, keys: list[str], count: int) -> list[str]:
        if len(keys) <= count:
            return keys
        start = self._next % len(keys)
        self._next = start + count
        return keys[start : self._next] + keys[: max(0, self._next - len(keys))]


class SettingsPoll:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._due, self._rounds = 0.0, 0
        self._shown, self._applied, self._of_containers = _Cursor(), _Cursor(), _Cursor()
        self._listed: tuple[dict[str, Setting], tuple[str, ...]] = {}, ()
        self._keys: dict[Pace, list[str]] = {}
        self._interrupts = flat({})
        self._moved: dict[str, None] = {}

    def notice(self, frame: Frame) -> None:
        """A queue whose interrupts reach a new CPU was probably moved, so it need not wait for its turn."""
        before, now = self._interrupts, flat(frame.interrupts)
        self._interrupts = now
        if before.landing != now.landing:
            was, reached = set(before.cells), {queue for queue, _ in before.cells}
            arrivals = (queue for queue, cpu in now.cells if queue in reached and (queue, cpu) not in was)
            self._moved |= dict.fromkeys(f"{queue}/cpus" for queue in arrivals)

    def due(self, nics: Sequence[str]) -> list[str]:
        now = self._session.clock.now()
        if now < self._due:
            return []
        self._due = now + SETTINGS_SECONDS - 0.1
        self._list(tuple(nics))
        seldom = self._keys[Pace.SELDOM]
        applied, of_containers = self._applied_keys(seldom)
        keys = [
            *self._take_moved(tuple(nics)),
            *self._shown.take(self._keys[Pace.ON_THE_MAP], ROUND_KEYS),
            *self._applied.take(applied, max(ROUND_KEYS, math.ceil(len(applied) / APPLIED_ROUNDS))),
            *self._of_containers.take(of_containers, CONTAINER_KEYS),
            *self._keys[Pace.EVERY_ROUND],
            *(seldom if self._rounds % _SELDOM_ROUNDS == 0 else []),
        ]
        self._rounds += 1
        return keys

    def _applied_keys(self, seldom: Sequence[str]) -> tuple[list[str], list[str]]:
        """The host's own come first, and those of containers' interfaces second."""
        host = self._session.host
        keys = [key for key in applied_values(self._session) if key not in seldom]
        if not host.container_names:
            return keys, []
        return [k for k in keys if not host.is_of_container(k)], list(filter(host.is_of_container, keys))

    def _take_moved(self, nics: tuple[str, ...]) -> list[str]:
        moved = [key for key in self._moved if key.partition("/")[0] in nics]
        self._moved = dict.fromkeys(moved[ROUND_KEYS:])
        return moved[:ROUND_KEYS]

    def _list(self, nics: tuple[str, ...]) -> None:
        host, tunables = self._session.host, self._session.platform.tunables
        if host.settings is self._listed[0] and nics == self._listed[1]:
            return
        self._listed, prefixes = (host.settings, nics), tuple(f"{nic}/" for nic in nics)
        self._keys = {pace: tunables.keys_at(host, pace) for pace in Pace}
        self._keys[Pace.ON_THE_MAP] = [key for key in self._keys[Pace.ON_THE_MAP] if key.startswith(prefixes)]
