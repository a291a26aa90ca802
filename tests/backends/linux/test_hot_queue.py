"""The causes of a hot queue, on a live host's rates."""

import pytest
from msgspec.structs import replace

from nictune.backends.linux.path.table import ACCEPTED, TCP_ARRIVALS, UDP_ARRIVALS
from nictune.core.counters.keys import HOST, IPV6
from nictune.core.host.settings import Pattern
from tests.support.observations import having, judged, linux, steering, traffic

UDP, UDP6 = ({UDP_ARRIVALS[0]: {subject: 90_000}} for subject in (HOST, IPV6))
TCP = {TCP_ARRIVALS[0]: {HOST: 9000}}
CONNECTIONS = TCP | {ACCEPTED: {HOST: 400}}


@pytest.mark.parametrize(
    ("fields", "events", "others", "words", "fix"),
    [
        ("sd", UDP, 0, "hashes without its ports", {"eth0/rss/udp4": "sdfn"}),
        ("sd", UDP6, 0, "hashes without its ports", {"eth0/rss/udp6": "sdfn"}),
        ("sd", {}, 0, "Whether this traffic is UDP is unknown", {"eth0/rss/udp4": "sdfn"}),
        ("sd", TCP, 0, "one flow", {}),
        ("sdfn", UDP, 0, "one flow", {}),
        ("sdfn", CONNECTIONS, 50, "one flow", {}),
        ("sdfn", CONNECTIONS, 0, "does not hash", {"eth0/rx0/rps": "2-3,10-11"}),
        ("sdfn", {}, 0, "or traffic that the card cannot hash", {}),
        (None, UDP, 0, "hash fields are unknown", {}),
    ],
)
def test_each_cause_has_its_own_words_and_fix(fields, events, others, words, fix):
    host = having(linux(), {"eth0/rss/udp4": fields, "eth0/rss/udp6": fields}, Pattern("sdf?n?", ""))
    host = steering(host, {"eth0/rx0/rps": "none"})
    frame = replace(traffic(host, [90_000, others, others, others], {1: 95}), events=events)
    (finding,) = judged(host, frame).values()
    assert (finding.rule, finding.severity, finding.fix) == ("hot-queue", "critical", fix)
    assert words in finding.evidence
