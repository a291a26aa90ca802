"""Which settings the Tunables tab lists, in which groups, and what is worth noting about each."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

from nictune.app.ui.view import HostView
from nictune.backends.platform import Platform
from nictune.core.display.text import natural
from nictune.core.host.host import Host, containers_counted
from nictune.core.host.keys import boot_key, is_boot_key, key_matches, running_key
from nictune.core.host.settings import Values
from nictune.core.host.traits import is_off_default
from nictune.widgets.sections import HEADING

_LARGE_GROUP = 12  # a larger one starts folded, or it would push the others off the screen
_FEW_PORTS = 2  # of more on show, only the first starts unfolded
CONTAINERS = "/containers"  # in place of a NIC's name, which has no slash


class Only(Enum):
    ALL = "all"
    OFF_DEFAULT = "not default"
    CHANGED = "changed"


@dataclass(frozen=True)
class Group:
    nic: str  # empty for the whole host
    heading: str  # empty for all of a NIC's groups together
    keys: Sequence[str]

    @property
    def id(self) -> str:
        return HEADING + (CONTAINERS if self.nic == CONTAINERS else f"{self.nic}/{self.heading}")


class Catalog:
    """It holds what stays the same while only values change. A large host has thousands of settings."""

    def __init__(self, platform: Platform, host: Host) -> None:
        self._host = host
        listed = [setting for setting in host.settings.values() if not is_boot_key(setting.key)]
        self.traits = {setting.key: platform.traits(host, setting) for setting in listed}
        owners = {name: nic.name for nic in host.nics for name in (nic.name, *nic.interfaces)}
        grouped: dict[tuple[str, str], list[str]] = defaultdict(list)
        for setting in listed:
            grouped[owners.get(setting.subject, ""), self.traits[setting.key].heading].append(setting.key)
        ranks = {heading: rank for rank, heading in enumerate(platform.headings)}
        order = sorted(grouped, key=lambda pair: (natural(pair[0]), ranks.get(pair[1], len(ranks))))
        self.groups = [Group(*pair, grouped[pair]) for pair in order]
        self.containers = [nic.name for nic in host.nics if nic.of_container]

    def containers_named(self, query: str) -> set[str]:
        """A search finds these by their names, as their settings may not have been read."""
        name = query.partition("/")[0].strip().lower()
        return {each for each in self.containers if name and key_matches(f"*{name}*", each.lower())}

    def covers(self, host: Host) -> bool:
        return host.nics == self._host.nics and host.settings.keys() == self._host.settings.keys()


@dataclass(frozen=True)
class Notes:
    """All that sets one line apart from the others."""

    host: Host  # with the queues that it will have once what is staged is applied
    catalog: Catalog
    staged: Values
    drifted: Values  # the values that we set
    at_opening: Values  # of those that have changed
    outside: frozenset[str]
    marked: Mapping[Only, frozenset[str]]

    @classmethod
    def of(cls, view: HostView, last: "Notes | None") -> "Notes":
        platform, changes, proposed = view.session.platform, view.session.changes, view.proposal()[0].wanted
        # What can only change at boot is staged under its running key, but proposed for the next boot.
        staged = {k: v for k, v in view.staged.wanted.items() if boot_key(k) not in proposed} | proposed
        host = platform.foresee(view.host, staged)
        catalog = last.catalog if last and last.catalog.covers(host) else Catalog(platform, host)
        at_opening = changes.since_opening(host)
        off_default = (k for k, traits in catalog.traits.items() if is_off_default(host.settings[k], traits))
        marked = {
            Only.OFF_DEFAULT: frozenset(off_default),
            Only.CHANGED: frozenset(map(running_key, at_opening)),
        }
        outside = frozenset(filter(changes.came_from_outside, at_opening))
        return cls(host, catalog, staged, {d.key: d.ours for d in view.drift}, at_opening, outside, marked)

    def matching(self, query: str, only: Only) -> set[str]:
        """Keys and headings are searched, or else explanations."""
        words, traits = query.lower().split(), self.catalog.traits
        keys = traits.keys() if only is Only.ALL else self.marked[only] & traits.keys()

        def holds(text: str) -> bool:
            text = text.lower()
            return all(word in text for word in words)

        if not words:
            return set(keys)
        found = {key for key in keys if holds(key) or key_matches(query, key)}
        found = found or {key for key in keys if holds(f"{key} {traits[key].heading}")}
        return found or {key for key in keys if holds(self.host.settings[key].about)}


class Outline:
    """The NICs on show lead and the host follows. Every other NIC starts as one folded line.

    The container interfaces come last, all under one line.
    """

    def __init__(self) -> None:
        self.groups: dict[str, Group] = {}  # by id, as they are listed
        self.open: set[str] = set()
        self._chosen: dict[tuple[str, bool], bool] = {}  # by id, and whether the list was narrowed
        self._narrowed = False

    def fold(self, group_id: str) -> None:
        self._chosen[group_id, self._narrowed] = group_id not in self.open

    def unfold_matches(self) -> None:
        self._chosen = {key: is_open for key, is_open in self._chosen.items() if not key[1]}

    def keys(
        self, catalog: Catalog, found: set[str], on_show: Sequence[str], query: str, only: Only
    ) -> list[str]:
        narrowed = bool(query) or only is not Only.ALL
        self.groups, self.open, self._narrowed = {}, set(), narrowed
        by_nic: dict[str, list[Group]] = {name: [] for name in (*on_show, "")}
        for group in catalog.groups:
            if keys := [key for key in group.keys if key in found]:
                by_nic.setdefault(group.nic, []).append(Group(group.nic, group.heading, keys))
        leading = {"", *(on_show if len(on_show) <= _FEW_PORTS else on_show[:1])}
        named = catalog.containers_named(query) if only is Only.ALL else set()
        meant = (name for name in catalog.containers if not narrowed or name in by_nic or name in named)
        containers = {name: by_nic.pop(name, []) for name in meant if name not in on_show}
        listed: list[str] = []
        for nic, groups in by_nic.items():
            is_whole = groups and not narrowed and nic not in leading
            listed += self._under_one_line(nic, groups) if is_whole else self._lines(groups)
        return [*listed, *self._of_containers(containers)]

    def _under_one_line(self, nic: str, groups: Sequence[Group]) -> Iterator[str]:
        whole = Group(nic, "", [key for group in groups for key in group.keys])
        yield whole.id
        if self._is_open(whole, usually=False):
            yield from self._lines(groups)

    def _of_containers(self, by_nic: Mapping[str, Sequence[Group]]) -> Iterator[str]:
        if not by_nic:
            return
        keys = [key for groups in by_nic.values() for group in groups for key in group.keys]
        whole = Group(CONTAINERS, containers_counted(len(by_nic)), keys)
        yield whole.id
        for nic, groups in by_nic.items() if self._is_open(whole, usually=self._narrowed) else ():
            yield from self._lines(groups) if groups and self._narrowed else self._under_one_line(nic, groups)

    def _lines(self, groups: Sequence[Group]) -> Iterator[str]:
        for group in groups:
            yield group.id
            if self._is_open(group, usually=self._narrowed or len(group.keys) <= _LARGE_GROUP):
                yield from group.keys

    def _is_open(self, group: Group, usually: bool) -> bool:
        self.groups[group.id] = group
        if is_open := self._chosen.get((group.id, self._narrowed), usually):
            self.open.add(group.id)
        return is_open
