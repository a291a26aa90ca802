"""The menus that change the view or what is staged, and never the host."""

from collections.abc import Collection

from msgspec.structs import replace

from nictune.app.ui.dialogs.base import Menu
from nictune.app.ui.view import HostView
from nictune.app.workflows.change import proposals
from nictune.core.counters.busy_ports import busy_ports
from nictune.core.display.text import listed
from nictune.core.placement.presets import PRESETS

from .save import export_or_open

_FRAMES = 3  # by which a port is judged busy


async def nic(view: HostView) -> None:
    from nictune.app.ui.dialogs.nics import ALL, NicList

    if choice := await NicList(view).ask():
        if choice != ALL and view.host.is_container(choice):
            await view.session.open_interface(choice)
        view.choose_nic(None if choice == ALL else choice)


async def preset(view: HostView) -> None:
    view.require_answers("presets are hidden")
    ports = list(view.ports)
    if view.nic is None and not view.filter:  # the user has named none
        placeable = [port for port in ports if port.queues]
        ports = busy_ports(view.host, placeable, view.recent[-_FRAMES:]) or ports
    names = [port.name for port in ports]
    menu = Menu(
        f"Place the queues of {listed(names, 3)}", {name: (name, about) for name, about in PRESETS.items()}
    )
    if choice := await menu.ask():
        view.stage(proposals.preset(view.session, view.staged, choice, names))


async def policy(view: HostView) -> None:
    now, platform = view.staged.policy, view.session.platform
    offered = {option.name: option for option in platform.policy_options}
    held = [name for name, option in offered.items() if getattr(now, option.field) == option.value]
    options = {name: (f"{'●' if name in held else '○'} {name}", each.about) for name, each in offered.items()}
    if choice := await Menu(platform.policy_title, options, held[0]).ask():
        chosen = offered[choice]
        value = choice not in held if chosen.value is True else chosen.value
        view.stage(replace(view.staged, policy=replace(now, **{chosen.field: value})))


async def queue_menu(view: HostView, queue_ids: Collection[str]) -> None:
    """Each id is a queue's, such as `eth2/q3`, or on the RPS and XPS layers a ring's, such as `eth2/rx3`."""
    from .queue_menu import QueueMenu

    await QueueMenu(view, queue_ids).ask()


MENUS = {"nic": nic, "preset": preset, "options": policy, "export": export_or_open}
