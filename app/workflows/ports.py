"""The ports that a preset takes when none is named."""

from ...core.busy import busy_ports
from ...core.figures import loaded_ports
from ...core.load import LoadSpec
from ...core.text import listed
from .advise import observe
from .session import Session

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
