"""The results of a load, and of a single run."""

from nictune.core.display.text import printable
from nictune.core.measure.effect import Verdict
from nictune.core.measure.figures import shown_measures
from nictune.core.measure.load_result import LoadResult
from nictune.core.measure.snapshot import Snapshot

from .numbers import figure
from .table import Rows, table


def client_rows(result: LoadResult) -> Rows:
    """The first row is the heading. A column that the test cannot fill is left out."""
    spec, clients = result.spec, result.clients
    columns = {"client": [client.host for client in clients]}
    if not spec.is_command:
        columns["streams"] = [f"{client.alive} of {client.streams}" for client in clients]
        columns["rate"] = [figure(client.rate, spec.unit) for client in clients]
    for own in spec.figures:
        columns[own.name] = [figure(client.figures.get(own.name), own.unit) for client in clients]
    for name in ("p50", "p99") if result.latency else ():
        columns[f"worst {name}"] = [figure(getattr(client.latency, name, None), "µs") for client in clients]
    if spec.test == "UDP_STREAM":
        columns["lost"] = [figure(client.loss, "%") for client in clients]
    if any(client.cpu is not None for client in clients):
        columns["its CPU"] = [figure(client.cpu, "%") for client in clients]
    return [tuple(columns), *zip(*columns.values(), strict=True)]


def client_lines(result: LoadResult) -> list[str]:
    return table(client_rows(result))


def source_lines(result: LoadResult) -> list[str]:
    """One client's output shows where a command's figures were found."""
    sources = next((client.sources for client in result.clients if client.sources), {})
    return [printable(f"{name} was read from `{source}`") for name, source in sources.items()]


def figure_rows(snapshot: Snapshot) -> Rows:
    found = snapshot.figures()
    known = shown_measures(snapshot.load_spec, [found])
    return [(measure.name, figure(found.get(key), measure.unit)) for key, measure in known.items()]


def run_summary(snapshot: Snapshot) -> tuple[str, Verdict | None]:
    if snapshot.invalid:
        return Verdict.INVALID, Verdict.INVALID
    return f"{figure(snapshot.figures().get('pps'), 'pps')}, {snapshot.seconds:.0f} s", None


def load_text(result: LoadResult) -> str:
    heading = printable(f"{result.state.capitalize()}: {result.spec.describe()}")
    return "\n".join([heading, *client_lines(result), *map(printable, (*result.problems, *result.cautions))])


def run_text(snapshot: Snapshot) -> str:
    remarks = [*(f"Invalid: {reason}" for reason in snapshot.invalid), *snapshot.cautions]
    simulated = " (simulated)" if snapshot.host.simulated else ""
    heading = f"Over {snapshot.seconds:.1f} s on {', '.join(snapshot.ports)}{simulated}:"
    clients = [*client_lines(snapshot.load), *source_lines(snapshot.load), ""] if snapshot.load else []
    return "\n".join([*map(printable, remarks), *clients, printable(heading), *table(figure_rows(snapshot))])
