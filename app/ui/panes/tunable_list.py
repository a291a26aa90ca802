"""Which settings the Tunables tab lists, in which groups, and what is worth noting about each."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

from nictune.app.ui.view import HostView
from nictune.backends.platform import Platform
from nictune.core.display.text import natural
from nictune.core.host.host import Host
from nictune.core.host.keys import boot_key, is_boot_key, key_matches, running_key
from nictune.core.host.settings import Values
from nictune.core.host.traits import is_off_default
from nictune.widgets.sections import HEADING

_LARGE_GROUP = 12  # a larger one starts folded, or it would push the others off the screen
_FEW_PORTS = 2  # of more on show, only the first starts unfolded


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
        return f"{HEADING}{self.nic}/{self.heading}"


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
    """The NICs on show lead and the host follows. Every other NIC starts as one folded line."""

    def __init__(self) -> None:
        self.groups: dict[str, Group] = {}  # by id, as they are listed
        self.open: set[str] = set()
        self._chosen: dict[tuple[str, bool], bool] = {}  # by id, and whether the list was narrowed
        self._narrowed = False

    def fold(self, group_id: str) -> None:
        self._chosen[group_id, self._narrowed] = group_id not in self.open

    def unfold_matches(self) -> None:
        self._chosen = {key: is_open for key, is_open in self._chosen.items() if not key[1]}

    def keys(self, catalog: Catalog, found: set[str], on_show: Sequence[str], narrowed: bool) -> list[str]:
        self.groups, self.open, self._narrowed = {}, set(), narrowed
        by_nic: dict[str, list[Group]] = {name: [] for name in (*on_show, "")}
        for group in catalog.groups:
            if keys := [key for key in group.keys if key in found]:
                by_nic.setdefault(group.nic, []).append(Group(group.nic, group.heading, keys))
        leading = {"", *(on_show if len(on_show) <= _FEW_PORTS else on_show[:1])}
        listed: list[str] = []
        for nic, groups in by_nic.items():
            if groups and not narrowed and nic not in leading:
                whole = Group(nic, "", [key for group in groups for key in group.keys])
                listed.append(whole.id)
                if not self._is_open(whole, usually=False):
                    continue
            listed += self._lines(groups)
        return listed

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
