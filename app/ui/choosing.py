"""The menus that change the view or what is staged, and never the host."""

import os
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from rich.text import Text
from textual.screen import Screen

from ...core.busy import busy_ports
from ...core.host import NicKind
from ...core.placement import PRESETS
from ...core.plan import Balancer, When
from ...core.text import counted, listed, printable
from ..files.disk import check_writable, write_atomically
from ..files.profiles import read_profile
from ..reports.show import describe_nic
from ..workflows import staging
from ..workflows.export import FORMATS, export
from .desk import Desk
from .dialogs import Form, Menu, Question
from .jobs import tell

_ALL = "/all"  # no NIC's name has a slash
_FRAMES = 3  # by which a port is judged busy


async def nic(screen: Screen[Any], desk: Desk) -> None:
    nics = sorted(desk.host.nics, key=lambda nic: nic.kind is NicKind.VIRTUAL)
    options = {_ALL: ("all ports", "every physical port that is up")}
    for each in nics:
        queues = f"  {counted(len(each.queues), 'vector')}" if each.queues else ""
        options[each.name] = each.name, describe_nic(each).partition("  ")[2] + queues
    if choice := await screen.app.push_screen_wait(Menu("Show which interface?", options, desk.nic or _ALL)):
        desk.nic = None if choice == _ALL else choice
        desk.changed()


async def preset(screen: Screen[Any], desk: Desk) -> None:
    ports = list(desk.ports)
    if desk.nic is None and not desk.filter:  # the user has named none
        placeable = [port for port in ports if port.queues]
        ports = busy_ports(desk.host, placeable, desk.history[-_FRAMES:]) or ports
    names = [port.name for port in ports]
    menu = Menu(
        f"Place the queues of {listed(names, 3)}", {name: (name, about) for name, about in PRESETS.items()}
    )
    if choice := await screen.app.push_screen_wait(menu):
        desk.stage(staging.preset(desk.session, desk.staged, choice, names))


async def policy(screen: Screen[Any], desk: Desk) -> None:
    await (_when if desk.host.keeps_boot_values else _when_pinning)(screen, desk)


def _marked(name: str, on: bool) -> str:
    return f"{'●' if on else '○'} {name}"


async def _when(screen: Screen[Any], desk: Desk) -> None:
    now = desk.staged.policy
    times = {
        When.NOW: ("now", "Until the next reboot. A device's attribute always lasts."),
        When.BOTH: ("now and at boot", "Bindings still need a boot script."),
        When.BOOT: ("at the next boot", "The running host stays as it is."),
    }
    options = {str(when): (_marked(name, now.when is when), about) for when, (name, about) in times.items()}
    if choice := await screen.app.push_screen_wait(Menu("Change values", options, now.when)):
        desk.stage(replace(desk.staged, policy=replace(now, when=When(choice))))


async def _when_pinning(screen: Screen[Any], desk: Desk) -> None:
    now = desk.staged.policy
    balancers = {
        Balancer.AUTO: ("stop it, or add to its bans", "It keeps running only if it has bans."),
        Balancer.STOP: ("stop irqbalance", "Simple; no device is balanced any more."),
        Balancer.BAN: ("ban our IRQs", "It keeps running and leaves the pins alone."),
        Balancer.LEAVE: ("leave it be", "It may overwrite the pins at any time."),
    }
    options = {str(b): (_marked(name, now.balancer is b), about) for b, (name, about) in balancers.items()}
    options["xps"] = _marked("XPS follows pins", now.xps_follows), "Each queue is sent on by its own CPU."
    if choice := await screen.app.push_screen_wait(Menu("When pinning", options, now.balancer)):
        changed = {"xps_follows": not now.xps_follows} if choice == "xps" else {"balancer": Balancer(choice)}
        desk.stage(replace(desk.staged, policy=replace(now, **changed)))


async def export_or_open(screen: Screen[Any], desk: Desk) -> None:
    options = {
        "profile": ("save a profile", "YAML, for --profile or for opening here."),
        "script": ("boot script", "POSIX sh that finds its NICs and IRQs when it runs."),
        "systemd": ("systemd unit", "Runs that script at boot and on a driver reload."),
        "open": ("open a profile", "Stages its values."),
    }
    if not desk.session.platform.has_units:
        del options["systemd"]
    choice = await screen.app.push_screen_wait(Menu("Keep what is applied and staged", options))
    if choice == "open":
        if path := await ask_path(screen, "Open a profile", FORMATS["profile"]):
            desk.stage(await staging.stage_profile(desk.session, desk.staged, read_profile(path)))
    elif choice:
        text = export(desk.session, desk.staged, choice, with_applied=True)
        if path := await ask_new_path(screen, options[choice][0].capitalize(), FORMATS[choice]):
            write_atomically(path, text.encode(), 0o777 if choice == "script" else 0o666)
            tell(screen, f"Saved {path}")


async def ask_path(screen: Screen[Any], title: str, suggestion: str) -> Path | None:
    form = Form(title, f"On this machine, relative to {Path.cwd()}.", {"file": suggestion})
    answer = await screen.app.push_screen_wait(form)
    return typed_path(answer["file"]) if answer else None


def typed_path(text: str) -> Path:
    return Path(os.path.expanduser(text.strip())).absolute()  # noqa: PTH111 (it never raises)


async def ask_new_path(screen: Screen[Any], title: str, suggestion: str) -> Path | None:
    path = await ask_path(screen, title, suggestion)
    return path if path and await may_write(screen, path) else None


async def may_write(screen: Screen[Any], path: Path) -> bool:
    check_writable(path)
    lines, answers = [Text(printable(f"{path} exists."))], {"y": "Replace", "n": "Cancel"}
    return (
        not path.exists()
        or await screen.app.push_screen_wait(Question("Replace the file?", lines, answers)) == "y"
    )
