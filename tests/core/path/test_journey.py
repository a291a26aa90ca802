import pytest

from nictune.app.workflows.host.findings import observe
from nictune.app.workflows.host.session import open_session
from nictune.backends.connection import Options
from nictune.core.path.journey import Journey
from tests.backends.capture.test_foreign import SOSREPORT
from tests.support.captures import as_folder
from tests.support.demo_host import demo


async def stops_of(session, queue_id=None):
    (frame,), host = await observe(session, 2), session.host
    queue = next(each for each in host.queues if queue_id in (None, each.id))
    journey = Journey(
        session.platform.journey_guide, host, frame, queue, await session.platform.tenants(host)
    )
    return {stop.name: stop for stop in journey.stops(session.platform.path(host, frame))}, frame


async def test_each_stop_has_its_figure_and_its_tunable_and_the_loss_is_at_the_socket():
    async with demo("sockets@exact") as session:
        stops, _ = await stops_of(session, "eth0/q3")
    assert list(stops) == ["wire", "hash", "ring", "IRQ", "CPU", "socket", "application"]
    # The scenario sends 400k a second, and the buffer lacks 47% of what would end a loss of 6.4%.
    assert (stops["wire"].figure, stops["socket"].figure) == ("400k/s", "388k/s")
    assert {name: stop.lost for name, stop in stops.items() if stop.lost} == {
        "socket": pytest.approx(11_968, abs=2)
    }
    assert [stops[name].subject for name in ("ring", "IRQ", "CPU")] == ["rx3", "51", "CPU 3"]
    assert sum(share for _, share in stops["hash"].shares) == pytest.approx(1)
    assert [stop.keys[0] for stop in stops.values()] == [
        *("eth0/mtu", "eth0/rss/spread", "eth0/ring/rx", "eth0/q3/cpus", "eth0/rx3/rps"),
        *("sysctl/net.core.rmem_default", "process/912/cpus"),
    ]


async def test_another_ports_loss_is_left_out_and_forwarded_packets_reach_no_socket():
    async with demo("router@exact") as session:
        stops, frame = await stops_of(session, "eth0/q0")
    assert stops["ring"].lost == pytest.approx(frame.nics["eth0"].rx.drops) and frame.nics["eth1"].rx.drops
    assert stops["CPU"].full and "may be forwarded" in stops["socket"].facts[-1]


async def test_an_unbound_level_has_no_cpu_and_every_stop_has_a_setting_on_aix():
    async with demo("aix") as session:
        stops, _ = await stops_of(session, "ent1/q2")
    assert (stops["CPU"].subject, stops["CPU"].figure) == ("any", "n/a")
    assert all(stop.keys for stop in stops.values())


async def test_a_capture_gives_totals_and_never_a_rate(tmp_path):
    async with open_session(str(as_folder(tmp_path / "sos", SOSREPORT)), Options()) as session:
        stops, _ = await stops_of(session)
    assert "since boot" in stops["IRQ"].facts[0]
    assert "/s" not in " ".join(text for stop in stops.values() for text in (stop.figure, *stop.facts))
