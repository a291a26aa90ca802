"""The commands that read a host and change nothing: show and capture."""

import asyncio
import json
import shlex
from pathlib import Path

import click

from nictune.app.cli.connecting import connected, options_for
from nictune.app.cli.masked_output import learn_names, start_masking
from nictune.app.cli.options import HOST, JSON, OUTPUT_OR_FOLDER
from nictune.app.cli.prompts import become_root
from nictune.app.reports.show import host_json, host_text
from nictune.app.workflows.change.proposals import look_up
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.host.typos import check_meant
from nictune.core.display.text import counted, printable
from nictune.core.errors import NictuneError
from nictune.core.host.keys import process_key


@click.command()
@connected
@JSON
@click.option("--process", "processes", multiple=True, metavar="PID|NAME", help="Show this process too.")
@click.option("--containers", is_flag=True, help="List each container interface, with its settings.")
async def show(session: Session, as_json: bool, processes: tuple[str, ...], containers: bool) -> None:
    """Print a host's topology, queues and settings."""
    if as_json or containers:
        await session.open_interfaces()
    for process in processes:
        await look_up(session, process_key(process))
    counters = None if session.recording else await session.monitor.counters()
    host = session.host
    remark = f"capture {session.capture.taken}".strip() if session.capture else ""
    if as_json:
        click.echo(json.dumps(host_json(host, counters), indent=2))
    else:
        click.echo(host_text(host, counters, remark, unfolded=containers))


@click.command()
@HOST
@click.option(
    "-o",
    "--output",
    type=OUTPUT_OR_FOLDER,
    required=True,
    metavar="DIR",
    help="A new folder, or a .tar.gz or .zip file.",
)
@click.option(
    "--mask", is_flag=True, callback=start_masking, help="Hide the host's name, addresses and serial numbers."
)
def capture(target: str | None, ssh_config: Path | None, read_only: bool, output: Path, mask: bool) -> None:
    """Save a host's files and answers, to open later as a TARGET."""
    from nictune.app.workflows.host.capture import Captured  # tarfile and the compressors are slow to import
    from nictune.app.workflows.host.capture import capture as save_host

    async def run() -> Captured:
        await learn_names(target, ssh_config)
        await check_meant(target, ssh_config)
        return await save_host(target, options_for(ssh_config, read_only), output, mask, become_root)

    captured = asyncio.run(run())
    if captured.host is None:
        remedy = f"Its answers are in {output}, for a bug report."
        raise NictuneError(f"The host was not understood: {captured.problem}", remedy)
    for warning in captured.host.warnings:
        click.echo(printable(f"warning: {warning}"), err=True)
    found = f"{counted(len(captured.host.topology.cpus), 'CPU')}, {counted(len(captured.host.nics), 'NIC')}"
    found += ", simulated" if captured.host.simulated else ""
    click.echo(printable(f"Saved {'a masked capture' if mask else 'a capture'} ({found}) to {output}."))
    path = str(output) if "/" in str(output) else f"./{output}"  # a bare name would be a host's
    click.echo(printable(f"Open it with: nictune {shlex.quote(path)}"))
