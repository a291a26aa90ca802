"""How a host's settings have changed since it was opened, and which changes were not ours."""

from collections.abc import Collection

from .host import Host
from .keys import split_key
from .settings import Change


class SettingChanges:
    """It keeps only what has changed, so it costs a quiet host nothing."""

    def __init__(self) -> None:
        self._at_opening: dict[str, str] = {}
        self._last_known: dict[str, str] = {}  # of those that cannot be read now
        self._outside: set[str] = set()  # the keys that somebody else was the last to change
        self._news: dict[str, Change] = {}
        self._of_gone: set[str] = set()  # the keys that went with a container's interface

    def note(self, before: Host, after: Host, expected: bool) -> None:
        if before.settings is after.settings:
            return
        for key, old in before.settings.items():
            new = after.settings.get(key)
            if new is None and before.is_of_container(key) and split_key(key)[1] not in after.containers_read:
                self._forget(key)
            elif new is not old and (value := new.value if new else None) != old.value:
                self._note(key, old.value, value, expected)
        for key in self._last_known.keys() & after.settings.keys() - before.settings.keys():
            self._note(key, None, after.value(key), expected)

    def _note(self, key: str, old: str | None, new: str | None, expected: bool) -> None:
        """A value that cannot be read for a while has not changed by that."""
        old = self._last_known.pop(key, old)
        if old is None or old == new:
            return
        if new is None:
            self._last_known[key] = old
            return
        self._at_opening.setdefault(key, old)
        if expected:
            self._outside.discard(key)
        else:
            self._outside.add(key)
            self._news[key] = Change(key, self._news[key].old if key in self._news else old, new)

    def _forget(self, key: str) -> None:
        """The next interface of that name is another one."""
        self._of_gone.add(key)
        self._outside.discard(key)
        for table in (self._at_opening, self._last_known, self._news):
            table.pop(key, None)

    def gone_with_interface(self, keys: Collection[str], host: Host) -> set[str]:
        return {key for key in self._of_gone.intersection(keys) if key not in host.settings}

    def since_opening(self, host: Host) -> dict[str, str]:
        """Each key that has another value now maps to the first one that was read."""
        return {key: old for key, old in self._at_opening.items() if host.value(key) not in (old, None)}

    def came_from_outside(self, key: str) -> bool:
        return key in self._outside

    def take_news(self) -> list[Change]:
        """Each change from outside is given out once."""
        news, self._news = self._news, {}
        return [change for change in news.values() if change.old != change.new]
