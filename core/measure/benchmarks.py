"""Benchmarks that a load can name as its tool. Each is a command with its figures, and writes no data."""

from msgspec import Struct

from .own_figures import Figure


class Benchmark(Struct, frozen=True):
    command: str
    figures: tuple[Figure, ...]
    failure: str = ""


def _throughput(unit: str, match: str) -> Figure:
    return Figure("throughput", "higher", "sum", unit, match)


def _delay(name: str, match: str) -> Figure:
    return Figure(name, "lower", "worst", "ms", match)


_WRK = """\
case $address in *:*) address=[$address] ;; esac
wrk -t $(((streams + 63) / 64)) -c $streams -d $seconds --latency "http://$address/\""""
# It has no time limit of its own, so a short first run tells how many requests fill the time.
_REDIS = """\
get() { redis-benchmark -h "$address" -c $streams -t get --csv -n $1; }
first=$(get $((200 * streams))) || { echo "$first"; exit 1; }
rate=${first##*'"GET","'}
get $((${rate%%.*} * seconds + streams))"""
_PGBENCH = 'pgbench -h "$address" -c $streams -j $(((streams + 15) / 16)) -T $seconds -S -n'

BENCHMARKS = {
    "wrk": Benchmark(
        _WRK,
        (
            _throughput("req/s", r"^Requests/sec: +([0-9.]+)"),
            _delay("p50", r"^ +50(?:\.0+)?% +([0-9.]+)"),
            _delay("p99", r"^ +99(?:\.0+)?% +([0-9.]+)"),
        ),
        failure=r"Non-2xx or 3xx responses.*|Socket errors.*",  # it exits with 0 all the same
    ),
    "redis-benchmark": Benchmark(
        _REDIS,
        (
            _throughput("req/s", r'^"GET","([0-9.]+)"'),
            _delay("p50", r'^"GET"(?:,"[0-9.]+"){3},"([0-9.]+)"'),
            _delay("p99", r'^"GET"(?:,"[0-9.]+"){5},"([0-9.]+)"'),
        ),
    ),
    "pgbench": Benchmark(
        _PGBENCH,
        (_throughput("trans/s", r"^tps = ([0-9.]+)"), _delay("latency", r"^latency average = ([0-9.]+)")),
    ),
}
