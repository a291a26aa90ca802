"""The ports that a preset takes when none is named."""

from nictune.app.workflows.host.findings import observe
from nictune.app.workflows.host.session import Session
from nictune.core.counters.busy_ports import busy_ports
from nictune.core.display.text import listed
from nictune.core.measure.figures import loaded_ports
from nictune.core.measure.load_spec import LoadSpec

_SECONDS = 2


async def ports_to_place(session: Session, load: LoadSpec | None) -> tuple[list[str], str]:
    """The names come with a sentence that says why these were chosen."""
    if load and not load.passive:
        names = list(loaded_ports(session.host, load))
        return names, _sentence(names, "where the load is measured")
    if not any(nic.queues for nic in session.host.nics):
        return [], ""
    frames = await observe(session, _SECONDS)
    ports = [nic for nic in session.host.nics if nic.queues]
    busy = busy_ports(session.host, ports, frames)
    names = [port.name for port in busy or ports]
    if not busy:
        return names, _sentence(names, "as no port is busy")
    when = "now" if session.live else "in the recording" if session.recording else "since boot"
    return names, _sentence(names, f"busy {when}")


def _sentence(names: list[str], why: str) -> str:
    return f"The preset takes {listed(names, len(names))}, {why}. --nic names the ports instead."
