"""The menus that change the view or what is staged, and never the host."""

from typing import Any

from msgspec.structs import replace
from textual.screen import Screen

from nictune.app.reports.show import describe_nic
from nictune.app.ui.dialogs.base import Menu
from nictune.app.ui.view import HostView
from nictune.app.workflows.change import proposals
from nictune.core.change.plan import Balancer, When
from nictune.core.counters.busy_ports import busy_ports
from nictune.core.display.text import counted, listed
from nictune.core.host.host import NicKind
from nictune.core.placement.presets import PRESETS

_ALL = "/all"  # no NIC's name has a slash
_FRAMES = 3  # by which a port is judged busy


async def nic(screen: Screen[Any], view: HostView) -> None:
    nics = sorted(view.host.nics, key=lambda nic: nic.kind is NicKind.VIRTUAL)
    options = {_ALL: ("all ports", "every physical port that is up")}
    for each in nics:
        queues = f"  {counted(len(each.queues), 'vector')}" if each.queues else ""
        options[each.name] = each.name, describe_nic(each).partition("  ")[2] + queues
    if choice := await screen.app.push_screen_wait(Menu("Show which interface?", options, view.nic or _ALL)):
        view.choose_nic(None if choice == _ALL else choice)


async def preset(screen: Screen[Any], view: HostView) -> None:
    ports = list(view.ports)
    if view.nic is None and not view.filter:  # the user has named none
        placeable = [port for port in ports if port.queues]
        ports = busy_ports(view.host, placeable, view.history[-_FRAMES:]) or ports
    names = [port.name for port in ports]
    menu = Menu(
        f"Place the queues of {listed(names, 3)}", {name: (name, about) for name, about in PRESETS.items()}
    )
    if choice := await screen.app.push_screen_wait(menu):
        view.stage(proposals.preset(view.session, view.staged, choice, names))


async def policy(screen: Screen[Any], view: HostView) -> None:
    await (_when if view.host.keeps_boot_values else _when_pinning)(screen, view)


def _marked(name: str, on: bool) -> str:
    return f"{'●' if on else '○'} {name}"


async def _when(screen: Screen[Any], view: HostView) -> None:
    now = view.staged.policy
    times = {
        When.NOW: ("now", "Until the next reboot. A device's attribute always lasts."),
        When.BOTH: ("now and at boot", "Bindings still need a boot script."),
        When.BOOT: ("at the next boot", "The running host stays as it is."),
    }
    options = {str(when): (_marked(name, now.when is when), about) for when, (name, about) in times.items()}
    if choice := await screen.app.push_screen_wait(Menu("Change values", options, now.when)):
        view.stage(replace(view.staged, policy=replace(now, when=When(choice))))


async def _when_pinning(screen: Screen[Any], view: HostView) -> None:
    now = view.staged.policy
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
        view.stage(replace(view.staged, policy=replace(now, **changed)))
