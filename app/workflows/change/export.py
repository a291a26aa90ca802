"""Keeping a result: as a profile, or in one of the platform's own formats."""

from collections.abc import Sequence

from nictune.app.files.profiles import Profile, profile_text
from nictune.app.workflows.host.drift import host_at_rest, kept_values
from nictune.app.workflows.host.session import Session
from nictune.backends.connection import export_names
from nictune.backends.platform import Export, Platform
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.host.host import Host
from nictune.core.host.keys import PROCESSES, process_key
from nictune.core.host.origin import origin_of
from nictune.core.host.settings import Values

from .proposals import Staged

PROFILE = Export(
    "save a profile",
    "YAML, for --profile or for opening here.",
    "nictune-profile.yaml",
    lambda host, wanted: profile_text(profile_of(host, wanted)),
)


def formats(platform: Platform) -> dict[str, Export]:
    return {"profile": PROFILE, **platform.exports}


def format_names() -> tuple[str, ...]:
    return "profile", *export_names()


def export(session: Session, staged: Staged, name: str, with_applied: bool) -> str:
    host, platform = host_at_rest(session), session.platform
    applied = kept_values(session) if with_applied else {}
    wanted = applied | platform.complete(host, staged.wanted, staged.policy)
    future = platform.foresee(host, wanted)
    wanted = {key: value for key, value in wanted.items() if key in future.settings}
    if not wanted:
        cause = "Nothing is staged or applied, so there is nothing to export."
        raise InputError(cause, "Make a change first.")
    if (chosen := formats(platform).get(name)) is None:
        usual, instead = next(iter(platform.exports.items()))
        remedy = f"Export the {usual}, and install it as {instead.installed_as}."
        raise InputError(f"{platform.title} has no {name}.", remedy)
    return labelled(chosen.render(host, wanted), host.simulated, staged.choices)


def labelled(text: str, simulated: bool, remarks: Sequence[str] = ()) -> str:
    """Every format takes remarks after #, but a script's first line must stay its first."""
    first = text[: text.index("\n") + 1] if text.startswith("#!") else ""
    remarks = ["Made for a simulated host.", *remarks] if simulated else remarks
    return first + "".join(f"# {printable(remark)}\n" for remark in remarks) + text.removeprefix(first)


def profile_of(host: Host, wanted: Values) -> Profile:
    """A pid means nothing on another day, so a process goes by its name."""
    names = {process.cpus_key: process_key(process.name) for process in host.processes}
    settings = {names.get(k, k): v for k, v in wanted.items() if k in names or not k.startswith(PROCESSES)}
    # A pin brings its thread along wherever there is one, and the next host may have none.
    implied = {q.thread_key for q in host.queues if wanted.get(q.thread_key) == wanted.get(q.cpus_key)}
    settings = {key: value for key, value in settings.items() if key not in implied}
    return Profile(settings, origin_of(host, settings))
