"""The commands that lead from one known state of a host to another, for a report."""

from nictune.app.workflows.host.session import replay_session
from nictune.backends.platform import Platform
from nictune.core.errors import InputError
from nictune.core.host.host import Host
from nictune.core.measure.snapshot import Commands, Snapshot


def commands_between(platform: Platform, before: Host, after: Host) -> Commands:
    return Commands(_lines(platform, before, after), _lines(platform, after, before))


def commands_of_snapshots(before: Snapshot, after: Snapshot) -> Commands:
    """Snapshots of two different hosts give no commands."""
    if (before.host.name, before.host.platform) != (after.host.name, after.host.platform):
        return Commands()
    return commands_between(replay_session(before).platform, before.host, after.host)


def _lines(platform: Platform, start: Host, goal: Host) -> tuple[str, ...]:
    wanted = {key: value for key, value in goal.restorable().items() if start.value(key) != value}
    try:
        possible = platform.foresee(start, wanted).settings
        return platform.plan(start, {key: value for key, value in wanted.items() if key in possible}).lines
    except InputError as error:
        return (f"# {error.cause}",)
