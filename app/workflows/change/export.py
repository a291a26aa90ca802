"""Keeping a result: as a profile, or in one of the platform's own formats."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from nictune.app.files.profiles import Profile, profile_in, profile_text
from nictune.app.workflows.host.drift import host_at_rest, kept_values
from nictune.app.workflows.host.session import Session
from nictune.backends.connection import export_names
from nictune.backends.platform import Platform
from nictune.backends.site import Export, Keeping, as_record, record_in, remarks
from nictune.core.change.plan import Balancer, Policy
from nictune.core.display.text import counted, listed
from nictune.core.errors import InputError
from nictune.core.host.host import Host
from nictune.core.host.keys import BALANCER, PROCESSES, process_key
from nictune.core.host.origin import origin_of
from nictune.core.host.settings import Values
from nictune.core.yaml.text import parse_yaml

from .profiles import stage_profile
from .proposals import Staged
from .rivals import overwriting

PROFILE = Export(
    "save a profile",
    "YAML, for --profile or for opening here.",
    "nictune-profile.yaml",
    lambda keeping: profile_text(profile_of(keeping.host, keeping.values)),
)
_ONLY_NEW = "To leave out what it holds, export with --only-new."


class Exported(Struct, frozen=True):
    text: str
    file_name: str
    notes: tuple[str, ...]  # the user must see these. The text has them too.


def formats(platform: Platform) -> dict[str, Export]:
    return {"profile": PROFILE, **platform.exports}


def format_names() -> tuple[str, ...]:
    return "profile", *export_names()


async def suited_format(session: Session, staged: Staged) -> str | None:
    """A rival's own format comes first, and then that of a tool at work here, if it holds everything."""
    site, offered = await session.read_site(), session.platform.exports
    keeping = Keeping(host_at_rest(session), _new_values(session, staged, with_applied=True), site)
    if rivals := site.rivals(keeping.values):
        return next((writer.export for writer in rivals if writer.export), None)
    whole = (name for name in site.suited if all(offered[name].holds(keeping, key) for key in keeping.values))
    return next(whole, None)


def _new_values(session: Session, staged: Staged, with_applied: bool) -> Values:
    applied = kept_values(session) if with_applied else {}
    return applied | session.platform.complete(host_at_rest(session), staged.wanted, staged.policy)


async def export(
    session: Session, staged: Staged, name: str, with_applied: bool, only_new: bool = False, nic: str = ""
) -> Exported:
    """A format whose file is for one NIC takes `nic`, if that has anything to keep."""
    platform = session.platform
    if (chosen := formats(platform).get(name)) is None:
        usual, instead = next(iter(platform.exports.items()))
        remedy = f"Export the {usual}, and install it as {instead.installed_as[0]}."
        raise InputError(f"{platform.title} has no {name}.", remedy)
    new = _new_values(session, staged, with_applied)
    earlier, notes = ({}, []) if only_new else await _installed_values(session, new, chosen)
    host = host_at_rest(session)
    future = platform.foresee(host, earlier | new)
    wanted = {key: value for key, value in (earlier | new).items() if key in future.settings}
    if not wanted:
        cause = "Nothing is staged or applied, so there is nothing to export."
        raise InputError(cause, "Make a change first.")
    if gone := [key for key in earlier if key not in wanted]:
        notes.append(f"It leaves out {listed(gone)}, which will not exist.")
    if chosen is not PROFILE:  # a profile gets its protection when it is applied
        wanted = platform.for_boot(host, wanted, staged.policy)
    whole = Keeping(host, wanted, await session.read_site())
    complete = _complete_formats(platform)
    keeping, nic = _held_by(chosen, whole, nic, complete)
    notes += [
        *_left_out(chosen, whole, keeping.values, nic, complete),
        *_rivals(keeping, "script" if chosen.runs_script else name),
    ]
    record = as_record(profile_text(profile_of(future, keeping.values)))
    text = labelled(chosen.render(replace(keeping, record=record)), host.simulated, [*staged.choices, *notes])
    return Exported(text, chosen.file_name.replace("{nic}", nic), tuple(notes))


async def _installed_values(session: Session, new: Values, chosen: Export) -> tuple[Values, list[str]]:
    """The journal forgets at a reboot, so what an earlier export holds is read from that export."""
    has_bans = any(key.endswith("/ban") and value == "on" for key, value in new.items())
    staged, notes = Staged(policy=Policy(Balancer.BAN if has_bans else Balancer.LEAVE)), []
    for path, text in (await session.platform.installed_exports()).items():
        if not (record := record_in(text or "")):
            why = "cannot be read" if text is None else "does not list its values, as a newer export does"
            if chosen.contains_script and path in session.platform.exports["script"].installed_as:
                remedy = f"Run it and give its changes again. {_ONLY_NEW}"
                raise InputError(f"{path} {why}, and a new script would replace it.", remedy)
            notes.append(f"{path} {why}, so they are not in this one.")
            continue
        try:
            profile = profile_in(
                parse_yaml(record.encode(), f"The list at the end of {path}", "profile"), path
            )
            staged = await stage_profile(session, staged, profile)
        except InputError as error:
            raise InputError(error.cause, f"Mend or remove that line. {_ONLY_NEW}") from None
        if more := [key for key in profile.settings if key not in new]:
            notes.append(f"It adds to {path}, and keeps its {listed(more, 3)}. {_ONLY_NEW}")
    values = {key: value for key, value in staged.wanted.items() if not (has_bans and key == BALANCER)}
    return session.platform.complete(session.host, values, staged.policy), notes


def _complete_formats(platform: Platform) -> str:
    names = [name for name, each in platform.exports.items() if each.keeps_the_rest]
    return f"the formats {listed(names)}"


def _held_by(chosen: Export, whole: Keeping, nic: str, complete: str) -> tuple[Keeping, str]:
    keys = [key for key in whole.values if chosen.holds(whole, key)]
    if not keys:
        cause = f"The {chosen.title} export can hold none of this: {listed(list(whole.values))}."
        raise InputError(cause, f"Export {complete}, which hold everything.")
    if chosen.per_nic:
        owners = [key.partition("/")[0] for key in keys]
        nic = nic if nic in owners else owners[0]
        keys = [key for key, owner in zip(keys, owners, strict=True) if owner == nic]
    return replace(whole, values={key: whole.values[key] for key in keys}), nic


def _left_out(chosen: Export, whole: Keeping, held: Values, nic: str, complete: str) -> Iterator[str]:
    rest = [key for key in whole.values if key not in held]
    for other in dict.fromkeys(key.partition("/")[0] for key in rest if chosen.holds(whole, key)):
        yield f"This file is only for {nic}. Export another for {other}, with --nic {other}."
    unheld = profile_of(whole.host, {key: whole.values[key] for key in rest if not chosen.holds(whole, key)})
    if beyond := [f"{key}={value}" for key, value in unheld.settings.items()]:
        yield f"This format cannot hold {counted(len(beyond), 'setting')}:"
        yield from (f"  {', '.join(beyond[start : start + 4])}" for start in range(0, len(beyond), 4))
        yield f"To keep those too, also install {complete}, which hold everything."


def _rivals(keeping: Keeping, replaced: str) -> Iterator[str]:
    for writer, theirs in keeping.site.rivals(keeping.values).items():
        if replaced not in (writer.export, "profile"):
            yield f"{overwriting(writer, theirs)} Change it there too."
    for key in keeping.values if replaced == "script" else ():
        if key.endswith("/mtu") and (manager := keeping.site.managers.get(key.removesuffix("/mtu"))):
            yield f"{manager} manages that NIC, and may set {key} back at any time. Set it there too."


def labelled(text: str, simulated: bool, lines: Sequence[str] = ()) -> str:
    """Every format takes remarks after #, but a script's first line must stay its first."""
    first = text[: text.index("\n") + 1] if text.startswith("#!") else ""
    lines = ["Made for a simulated host.", *lines] if simulated else lines
    return first + remarks(*lines) + text.removeprefix(first)


def profile_of(host: Host, wanted: Values) -> Profile:
    """A pid means nothing on another day, so a process goes by its name."""
    names = {process.cpus_key: process_key(process.name) for process in host.processes}
    settings = {names.get(k, k): v for k, v in wanted.items() if k in names or not k.startswith(PROCESSES)}
    # A pin brings its thread along wherever there is one, and the next host may have none.
    implied = {q.thread_key for q in host.queues if wanted.get(q.thread_key) == wanted.get(q.cpus_key)}
    settings = {key: value for key, value in settings.items() if key not in implied}
    return Profile(settings, origin_of(host, settings))
