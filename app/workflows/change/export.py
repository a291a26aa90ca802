"""Keeping a result: as a profile, a boot script, or the unit that runs the script."""

from collections.abc import Sequence

from nictune.app.files.profiles import Profile, profile_text
from nictune.app.workflows.host.drift import host_at_rest, kept_values
from nictune.app.workflows.host.session import Session
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.host.host import Host
from nictune.core.host.origin import origin_of
from nictune.core.host.settings import Values

from .proposals import Staged

FORMATS = {"profile": "nictune-profile.yaml", "script": "nictune-tune", "systemd": "nictune-tune.service"}


def export(session: Session, staged: Staged, kind: str, with_applied: bool) -> str:
    host, platform = host_at_rest(session), session.platform
    applied = kept_values(session) if with_applied else {}
    wanted = applied | platform.complete(host, staged.wanted, staged.policy)
    future = platform.foresee(host, wanted)
    wanted = {key: value for key, value in wanted.items() if key in future.settings}
    if not wanted:
        raise InputError(
            "Nothing is staged or applied, so there is nothing to export.", "Make a change first."
        )
    if kind == "script":
        text = platform.boot_script(host, wanted)
    elif kind == "systemd":
        text = platform.boot_unit(host, wanted)
    else:
        text = profile_text(profile_of(host, wanted))
    return labelled(text, host.simulated, staged.choices)


def labelled(text: str, simulated: bool, remarks: Sequence[str] = ()) -> str:
    """All three formats take remarks after #, but a script's first line must stay its first."""
    first = text[: text.index("\n") + 1] if text.startswith("#!") else ""
    remarks = ["Made for a simulated host.", *remarks] if simulated else remarks
    return first + "".join(f"# {printable(remark)}\n" for remark in remarks) + text.removeprefix(first)


def profile_of(host: Host, wanted: Values) -> Profile:
    """A pid means nothing on another day, so a process goes by its name."""
    names = {f"process/{process.pid}/cpus": f"process/{process.name}/cpus" for process in host.processes}
    settings = {names.get(k, k): v for k, v in wanted.items() if k in names or not k.startswith("process/")}
    return Profile(settings, origin_of(host, settings))
