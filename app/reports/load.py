"""The results of a load."""

from ...core.load import LoadResult, LoadState
from ...core.text import printable, si
from .table import table

_OVERSTATES = "Streams start apart, so their sum overstates the traffic: trust the NIC's packet rate."


def load_text(result: LoadResult) -> str:
    spec = result.spec
    heading = printable(f"{result.state.capitalize()}: {spec.describe()}")
    if result.state in (LoadState.RUNNING, LoadState.STOPPED):
        return f"{heading}\nStreams report their own figures only when they run to the end."
    rows = [("client", "streams finished", f"sum of streams, {spec.unit}", "worst p99, µs")]
    rows += [
        (c.host, f"{c.finished} of {c.streams}", si(c.stream_sum), si(c.worst_p99)) for c in result.clients
    ]
    return "\n".join([heading, "", *table(rows, "<>>>"), "", *map(printable, result.problems), _OVERSTATES])
