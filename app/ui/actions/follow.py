"""From a row of the map to the way of its packets, and from there to a setting."""

from textual._context import active_app

from nictune.app.ui.dialogs.journey import FollowPacket
from nictune.app.ui.view import HostView
from nictune.app.workflows.change.proposals import look_up
from nictune.core.errors import InputError
from nictune.core.host.host import Direction, Queue, queue_named_in


async def follow_packet(view: HostView, key: str | None) -> None:
    """`key` is a row's. A queue that only sends gives way to the one that receives beside it."""
    host = view.shown_host
    queues = [
        queue
        for nic in view.ports_of(host)
        # A NIC with no interrupts of its own still has rings.
        for queue in nic.queues or [Queue(nic.name, Direction.RX, ring) for ring in range(nic.rx_rings)]
        if queue.direction is not Direction.TX
    ]
    if not queues:
        raise InputError("No queue on the map receives packets.", "Choose another NIC.")
    named = queue_named_in(key or "") or queues[0]
    first = min(queues, key=lambda queue: (queue.nic != named.nic, queue.index != named.index))
    if setting := await FollowPacket(view, queues, first).ask():
        if setting not in view.host.settings:
            await look_up(view.session, setting)
        await open_tunables(setting)


async def open_tunables(search: str) -> None:
    from nictune.app.ui.panes.tunables import TunablesPane

    # A key may have opened a dialog in the meantime.
    screen = next(each for each in reversed(active_app.get().screen_stack) if not each.is_modal)
    await screen.run_action("tab('tunables')")
    screen.query_one(TunablesPane).look_for(search)
