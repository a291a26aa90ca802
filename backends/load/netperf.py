"""netperf's command lines and output."""

import math
import shlex
from collections import defaultdict
from collections.abc import Sequence

from ...core.load import Client, ClientResult, LoadSpec
from ...core.text import printable

MISSING, FAILED, READY, DONE = "nictune: missing", "nictune: failed", "nictune: ready", "nictune: done"


def server_script(spec: LoadSpec, listen_on: str | None) -> str:
    where = ["-L", listen_on] if listen_on else []
    netserver = shlex.join(["netserver", "-D", "-N", "-p", str(spec.port), *where])
    return f"""
        command -v netserver >/dev/null || {{ echo '{MISSING}'; exit; }}
        {netserver} & echo $! >> pids
        echo '{READY}'; wait; echo '{FAILED}'"""


def probe_script(spec: LoadSpec) -> str:
    """One transaction proves the path. It is retried, as the server may still be starting."""
    probe = shlex.join([*_netperf(spec), "-t", "TCP_RR", "-l", "-1"])
    return f"""
        command -v netperf >/dev/null || {{ echo '{MISSING}'; exit; }}
        for try in 1 2 3 4 5; do {probe} > said 2>&1 && {{ echo '{READY}'; exit; }}; sleep 1; done
        cat said; echo '{FAILED}'"""


def client_script(spec: LoadSpec, client: Client) -> str:
    """All of a client's streams share one channel: sshd allows only ten."""
    return f"""
        n=0
        while [ $n -lt {client.streams} ]; do
            n=$((n + 1))
            {shlex.join(stream_command(spec))} > stream.$n 2>&1 & echo $! >> pids
        done
        echo '{READY}'; wait
        grep '' /dev/null stream.*; echo '{DONE}'"""


def _netperf(spec: LoadSpec) -> list[str]:
    return ["netperf", "-H", spec.address, "-p", str(spec.port), "-P", "0"]


def _rate_field(spec: LoadSpec) -> str:
    # What a UDP sender reports is not what arrived.
    return "REMOTE_RECV_THROUGHPUT" if spec.test == "UDP_STREAM" else "THROUGHPUT"


def stream_command(spec: LoadSpec) -> list[str]:
    head = [*_netperf(spec), "-t", spec.test, "-l", str(spec.seconds)]
    if spec.transactional:
        return [*head, "-j", "--", "-r", f"{spec.size},{spec.size}", "-k", "THROUGHPUT,P99_LATENCY"]
    # -m sizes what the client sends, and after the comma what the server sends.
    size = f",{spec.size}" if spec.test == "TCP_MAERTS" else str(spec.size)
    routed = ["-R", "1"] if spec.test == "UDP_STREAM" else []
    return [*head, "-f", "m", "--", "-m", size, *routed, "-k", _rate_field(spec)]


def parse_results(spec: LoadSpec, client: Client, lines: Sequence[str]) -> ClientResult:
    """`lines` are `stream.N:KEY=value`, with whatever else netperf had to say in between."""
    figures: dict[str, dict[str, float]] = defaultdict(dict)
    remarks: dict[str, str] = {}
    for line in lines:
        stream, _, text = line.partition(":")
        if not stream.startswith("stream."):
            continue
        name, _, value = text.partition("=")
        if (number := _measured(value)) is not None:
            figures[stream][name] = number
        elif text.strip():
            remarks.setdefault(stream, printable(text).strip())
    reported = {stream: found for stream, found in figures.items() if _rate_field(spec) in found}
    lost = client.streams - len(reported)
    why = next((f": {remark}" for stream, remark in remarks.items() if stream not in reported), "")
    return ClientResult(
        client.host,
        client.streams,
        finished=len(reported),
        stream_sum=sum(found[_rate_field(spec)] for found in reported.values()) if reported else None,
        worst_p99=max((f["P99_LATENCY"] for f in reported.values() if "P99_LATENCY" in f), default=None),
        problem=f"{lost} of {client.streams} streams gave no result{why}" if lost else "",
    )


def _measured(text: str) -> float | None:
    """netperf prints -1 for what it did not measure."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None
