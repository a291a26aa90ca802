"""Published output of the load tools. Little of it comes from command lines like ours."""

import pytest

from nictune.backends.load.iperf3 import Iperf3
from nictune.backends.load.netperf import Netperf
from nictune.core.measure.load_result import Window
from nictune.core.measure.load_spec import Client, LoadSpec
from tests.support.corpus import every, needs_corpus, sample

pytestmark = needs_corpus


def test_ten_iperf3_streams_add_up_to_its_own_sum():
    spec = LoadSpec("192.0.2.1", (Client("one", 10),), tool="iperf3", test="TCP_STREAM", direction="send")
    parser = Iperf3(spec).parser(spec.legs())
    for line in sample("iperf3/tcp-text-10streams").splitlines():
        parser.hear_client(f"12866|{line}", 10)
    assert parser.flowing(10) == 10
    assert parser.reading(Window(0, 10)).rate == pytest.approx(6290, rel=0.005)


@every("netperf", {"udp-stream-error": "udp_send: data send error: Message too long"})
def test_netperf_with_other_selectors_is_never_taken_for_a_result(text, name, expected):
    spec = LoadSpec("192.0.2.1", (Client("one", 1),))
    parser = Netperf(spec).parser(spec.legs())
    parser.end(0)
    for line in text.splitlines():
        if "TEST from" not in line:  # we ask for no banner
            parser.hear_client(line, 1)
    assert (parser.reported(), parser.reading(Window(0, 1)).rate) == (0, None)
    assert parser.complaint == expected if expected else parser.complaint
