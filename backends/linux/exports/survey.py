"""Finding out who else sets a Linux host's network settings. It only looks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from nictune.backends.linux.nics import NET
from nictune.backends.linux.script import INSTALLED_AS
from nictune.backends.site import Claim, LinkFile, Sections, Site, Writer, read_files, record_in
from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import Answers, Find, Read
from nictune.core.change.command import Run
from nictune.core.errors import InputError
from nictune.core.host.host import Host, NicKind
from nictune.core.yaml.text import parse_yaml

from . import link, networkmanager, sysctl, tuned
from .common import sections_in

_ACTIVE = "/etc/tuned/active_profile"
_TUNED_SIGNS = ("/run/tuned/tuned.pid", "/etc/systemd/system/multi-user.target.wants/tuned.service")
_NM_SIGN, _NETWORKD = "/run/NetworkManager", "systemd-networkd"
_AGENT = "google-guest-agent.service"  # it pins queues, and sets XPS and channels
_AGENT_SIGNS = (f"/lib/systemd/system/{_AGENT}", f"/usr/lib/systemd/system/{_AGENT}")
_DEVICES = Run(("nmcli", "-t", "-f", "CON-UUID,STATE,DEVICE", "device"))
_VERSIONS = {networkmanager.NAME: Run(("nmcli", "--version")), "systemd": Run(("udevadm", "--version"))}
_MOST_PROFILES = 20


async def read_site(transport: Transport, host: Host) -> Site:
    signs = (*_TUNED_SIGNS, *tuned.FOLDERS[:2], _NM_SIGN, *_AGENT_SIGNS)
    groups = {str(process.pid): f"/proc/{process.pid}/cgroup" for process in host.processes}
    nics = [nic.name for nic in host.nics if nic.kind is not NicKind.VIRTUAL]
    files = (_ACTIVE, INSTALLED_AS, *groups.values(), *(f"{NET}/{nic}/ifindex" for nic in nics))
    answers = await transport.ask([*map(Find, signs), *map(Read, files), *_VERSIONS.values()])
    numbers = {
        name: re.search(r"[0-9]+(\.[0-9]+)?", answers.output(query)) for name, query in _VERSIONS.items()
    }
    units = ((pid, _service(answers.files.get(path, ""))) for pid, path in groups.items())
    site = Site(
        (*sysctl.claims(await read_files(transport, sysctl.FILES)), *_own_claims(answers)),
        versions={name: tuple(map(int, found[0].split("."))) for name, found in numbers.items() if found},
        services={pid: unit for pid, unit in units if unit},
        late_writers=(_AGENT,) if answers.paths.intersection(_AGENT_SIGNS) else (),
    )
    site = await _with_tuned(site, transport, host, answers)
    site = await _with_connections(site, transport, nics) if _NM_SIGN in answers.paths else site
    indices = {nic: index for nic in nics if (index := answers.number(f"{NET}/{nic}/ifindex"))}
    return await _with_links(site, transport, host, indices)


def _service(cgroups: str) -> str:
    found = re.search(
        r"(?m)^(?:0:|[0-9]+:name=systemd):/system\.slice/(?:.*?/)??([\w@.:\\-]+\.service)\b", cgroups
    )
    return found[1] if found else ""


def _own_claims(answers: Answers) -> Iterator[Claim]:
    writer = Writer(f"The boot script {INSTALLED_AS}", "at boot and when the driver is reloaded", "script")
    with suppress(InputError, KeyError):  # an export says what is wrong with it
        record = parse_yaml(record_in(answers.files.get(INSTALLED_AS, "")).encode(), INSTALLED_AS, "profile")
        yield from (
            Claim(writer, key, value.text()) for key, value in record.fields()["settings"].fields().items()
        )


async def _with_tuned(site: Site, transport: Transport, host: Host, answers: Answers) -> Site:
    if tuned.FOLDERS[1] not in answers.paths:
        return site
    queries = {nic.name: Run(("ethtool", "-c", nic.name)) for nic in host.nics if nic.kind is NicKind.PORT}
    said = await transport.ask(list(queries.values()))
    beyond = tuple(nic for nic, query in queries.items() if not tuned.can_read_coalescing(said.output(query)))
    folder = next(folder for folder in tuned.FOLDERS[:2] if folder in answers.paths)
    site = replace(site, tuned_folder=folder, beyond_tuned=beyond)
    if not (answers.paths.intersection(_TUNED_SIGNS) and (active := answers.files.get(_ACTIVE, "").split())):
        return site
    profiles: dict[str, Sections] = {}
    await _read_profiles(transport, active, profiles, set())
    ours = _includes(profiles.get(tuned.PROFILE, {}))
    theirs = tuple(each for name in active for each in (ours if name == tuned.PROFILE else [name]))
    return replace(
        site,
        claims=(*site.claims, *tuned.claims(host, " ".join(active), _merged(list(profiles.values())))),
        suited=("tuned",),
        tuned_profiles=theirs,
        tuned_sections=_merged([each for name, each in profiles.items() if name != tuned.PROFILE]),
    )


def _includes(profile: Sections) -> list[str]:
    return list(filter(None, re.split(r"\s*[,;]\s*", profile.get("main", {}).get("include", ""))))


async def _read_profiles(
    transport: Transport, names: Sequence[str], into: dict[str, Sections], seen: set[str]
) -> None:
    """What a profile includes comes before it. One in /etc may include its namesake in /usr."""
    for name in (name.removeprefix("-") for name in names if re.fullmatch(r"[\w.-]+", name)):
        files = await read_files(transport, (f"{folder}/{name}/tuned.conf" for folder in tuned.FOLDERS))
        if (path := next((path for path in files if path not in seen), None)) and len(seen) < _MOST_PROFILES:
            seen.add(path)
            profile = sections_in(files[path] or "")
            await _read_profiles(transport, _includes(profile), into, seen)
            into[name] = _merged([into.pop(name, {}), profile])


def _merged(profiles: Sequence[Sections]) -> Sections:
    merged: Sections = {}
    for name, options in (pair for profile in profiles for pair in profile.items()):
        replaces = options.get("replace", "").lower() in ("1", "true")
        merged[name] = ({} if replaces else merged.get(name, {})) | options
    return merged


async def _with_connections(site: Site, transport: Transport, nics: Sequence[str]) -> Site:
    active = re.findall(
        r"(?m)^([0-9a-f-]{36}):connected:(.+)$", (await transport.ask([_DEVICES])).output(_DEVICES)
    )
    queries = {
        nic: Run(("nmcli", "-t", "connection", "show", "uuid", uuid)) for uuid, nic in active if nic in nics
    }
    if not queries:
        return site
    said = await transport.ask(list(queries.values()))
    claims = (
        claim for nic, query in queries.items() for claim in networkmanager.claims(nic, said.output(query))
    )
    managers = dict.fromkeys(queries, networkmanager.NAME)
    return replace(
        site, claims=(*site.claims, *claims), suited=(*site.suited, "networkmanager"), managers=managers
    )


async def _with_links(site: Site, transport: Transport, host: Host, indices: dict[str, int]) -> Site:
    states = {nic: (f"/run/udev/data/n{n}", f"/run/systemd/netif/links/{n}") for nic, n in indices.items()}
    known = (await transport.ask([Read(path) for paths in states.values() for path in paths])).files
    facts = {
        nic: dict(
            re.findall(r'(?m)^(?:E:)?(\w+)="?(.*?)"?$', "\n".join(known.get(path, "") for path in paths))
        )
        for nic, paths in states.items()
    }
    in_force = {
        (nic, own[file]): [own[file], *filter(None, own.get(drop_ins, "").split(":"))]
        for nic, own in facts.items()
        for file, drop_ins in (
            ("ID_NET_LINK_FILE", "ID_NET_LINK_FILE_DROPINS"),
            ("NETWORK_FILE", "NETWORK_FILE_DROPINS"),
        )
        if own.get(file)
    }
    texts = await read_files(transport, (path for paths in in_force.values() for path in paths))
    links = {nic: LinkFile(own["ID_PATH"]) for nic, own in facts.items() if "ID_PATH" in own}
    claims, managers = list(site.claims), dict(site.managers)
    for (nic, file), paths in in_force.items():
        parts = [texts.get(path) for path in paths]
        text = "\n".join(filter(None, parts))
        claims += link.claims(host, nic, file, text)
        if file.endswith(".network"):
            managers.setdefault(nic, _NETWORKD)
        elif nic in links:
            links[nic] = replace(links[nic], file=file, text=None if None in parts else text)
    suited = (*site.suited, "link") if _NETWORKD in managers.values() else site.suited
    return replace(site, claims=tuple(claims), suited=suited, managers=managers, links=links)
