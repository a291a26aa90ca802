"""What went wrong in other tools, as reported to them, and what should happen instead.

The reports on counters' formats and resets are in test_kernels.py.
"""

import pytest
from msgspec.structs import replace

from nictune.app.workflows.host.drift import find_drift
from nictune.backends.linux.balancer import client
from nictune.backends.load.netperf import Netperf
from nictune.backends.transports.requests import Reply
from nictune.core.change.plan import Balancer, Policy, Status
from nictune.core.change.readback import judge
from nictune.core.errors import InputError
from nictune.core.host.settings import Risk
from nictune.core.map.grid import build_grid
from nictune.core.measure.load_result import Window
from nictune.core.measure.load_spec import Client, LoadSpec
from nictune.core.placement.presets import preset
from tests.backends.linux.test_drivers import BUS, without_msi
from tests.support.demo_host import apply, demo, proposed, undo_all, whole_state
from tests.support.linux_text import LIMITS, NET, Canned
from tests.support.values import frame

MLX5 = [f"mlx5_comp{n}@pci:{BUS}" for n in range(12)]
RPS = f"{NET}/eth0/queues/rx-0/rps_cpus"


def with_cpus(canned, count):
    rows = (f"{irq}:{' 1' * count}  PCI-MSI 1-edge      {action}" for irq, action in canned.irqs.items())
    canned.files = {path: text for path, text in canned.files.items() if "/devices/system/" not in path}
    canned.files["/proc/interrupts"] = "\n".join([" ".join(f"CPU{cpu}" for cpu in range(count)), *rows])
    return canned


async def outcome(canned, key, value, afterwards):
    """The verdict on a step that reported no error and left the files as given."""
    platform, host = await canned.survey()
    (step,) = platform.plan(host, {key: value}).steps
    canned.files |= afterwards
    return judge(step, await platform.settle(host, step), None, answered=True)


@pytest.mark.parametrize(("cpus", "mask"), [("18-35", "f,fffc0000"), ("95", "80000000,00000000,00000000")])
async def test_a_mask_beyond_32_cpus_is_written_in_words(cpus, mask):
    """scylladb 406, vyos-1x 4215"""
    platform, host = await with_cpus(Canned().port("eth0"), 96).survey()
    assert platform.plan(host, {"eth0/rx0/rps": cpus}).lines == (f"echo {mask} > {RPS}",)


async def test_a_mask_is_read_back_as_cpus_whatever_its_padding():
    """tuned 99"""
    canned, read = with_cpus(Canned().port("eth0"), 96), {RPS: "00000000,00ffffff,80808000\n"}
    assert await outcome(canned, "eth0/rx0/rps", "15,23,31-55", read) == (Status.APPLIED, "")


async def test_unknown_lines_block_no_coalescing_change():
    """tuned 726 and 819"""
    canned = Canned().port("eth0").port("eth1")
    del canned.outputs["ethtool", "-c", "eth1"]
    canned.outputs["ethtool", "-c", "eth0"] = (
        "Adaptive RX: on  TX: n/a\nrx-usecs: 8\ntx-usecs: n/a\n\nCQE mode RX: on  TX: off\n"
        "tx-aggr-max-bytes: n/a\nrx-profile:\n{.usec =   1, .pkts = 256, .comps = n/a,},\nsomething new"
    )
    platform, host = await canned.survey()
    assert {key for key in host.settings if "/coalesce/" in key} == {
        "eth0/coalesce/adaptive-rx",
        "eth0/coalesce/rx-usecs",
    }
    plan = platform.plan(host, {"eth0/coalesce/rx-usecs": "50", "eth0/coalesce/adaptive-rx": "off"})
    assert plan.lines == ("ethtool -C eth0 adaptive-rx off", "ethtool -C eth0 rx-usecs 50")


async def test_ethtool_is_never_asked_for_json():
    """vyos-1x 4919"""
    canned, asked = Canned().port("eth0"), []
    answer = canned.ask
    canned.ask = lambda requests: asked.extend(requests) or answer(requests)
    platform, host = await canned.survey()
    await platform.sample(host, ["eth0"])
    flags = {word for request in asked for word in getattr(request, "argv", ())}
    assert {"-c", "-S"} <= flags and "--json" not in flags


async def test_counters_that_a_driver_lacks_are_unknown_and_not_zero():
    """ethq 3 and 8"""
    canned = Canned().port("eth0", "r8169", ["eth0"], rings=1)
    canned.outputs["ethtool", "-S", "eth0"] = "     tx_packets: 5\n     rx_packets: 6"
    canned.files["/proc/net/dev"] = "eth0: 900 6" + " 0" * 14
    platform, host = await canned.survey()
    counters = (await platform.sample(host, ["eth0"])).counters
    assert (counters.drivers["eth0"].rx_packets, counters.nics["eth0"].rx.bytes) == ({}, 900)


async def test_vectors_without_the_interfaces_name_are_found_and_finding_none_is_an_error():
    """tempesta 1073, netutils-linux 221"""
    canned = Canned().port("ens1", "mlx5_core", MLX5).port("ens2", "mlx5_core", [f"mlx5_async0@pci:{BUS}"])
    _, host = await canned.survey()
    assert list(preset(host, "spread", [host.nic("ens1")]).wanted) == [f"ens1/q{n}/cpus" for n in range(4)]
    with pytest.raises(InputError, match="ens2 has no interrupts of its own to place"):
        preset(host, "spread", [host.nic("ens2")])


@pytest.mark.parametrize("name", ["gve-ntfy-blk{}@pci:0000:00:04.0", "eth%d-ntfy-block.{}"])
@pytest.mark.parametrize("rings", [8, 1])
async def test_gves_block_8_of_16_is_rx0_however_many_are_in_use(name, rings):
    """compute-virtual-ethernet-linux 30 and 64"""
    _, host = await Canned().port("eth0", "gve", [name.format(n) for n in range(16)], rings).survey()
    blocks = {queue.name: queue.irq - 100 for queue in host.queues}
    assert blocks == {f"tx{n}": n for n in range(rings)} | {f"rx{n}": 8 + n for n in range(rings)}


@pytest.mark.parametrize("has_ethtool", [True, False])
async def test_mlx5s_spare_rings_get_no_queues_and_no_steering(has_ethtool):
    """scylla-seastar 14"""
    canned = Canned().port("eth0", "mlx5_core", MLX5, rings=16)
    canned.outputs["ethtool", "-l", "eth0"] = LIMITS.format("Combined", 8, 12)
    if not has_ethtool:  # with it, the transmit rings may be doubled too, by a second traffic class
        spare = ("/usr/bin/ethtool", *(f"{NET}/eth0/queues/tx-{n}" for n in range(8, 16)))
        canned.files = {path: text for path, text in canned.files.items() if not path.startswith(spare)}
    _, host = await canned.survey()
    assert [queue.name for queue in host.queues] == [f"q{n}" for n in range(8)]
    assert [key for key in host.settings if key.endswith("/rfs")] == [f"eth0/rx{n}/rfs" for n in range(8)]


async def test_any_stack_resolves_to_its_ports():
    """seastar 765 and 3192"""
    canned = (
        Canned().port("eth0").port("eth1").port("vf0", "mlx5_core", MLX5).port("syn0", "hv_netvsc", ["x"])
    )
    without_msi(canned, "syn0", "/sys/vmbus/f8").files[f"{NET}/syn0/lower_vf0"] = ""
    canned.interface("inner", "bond", ["eth0", "eth1"]).interface("outer", "bond", ["inner", "syn0"])
    platform, host = await canned.interface("outer.5", "vlan", ["outer"]).survey()
    assert [port.name for port in host.ports("outer.5")] == ["eth0", "eth1", "vf0"]
    assert (await platform.look_up(host, "outer.5/q0/cpus"))[1] == [
        "eth0/q0/cpus",
        "eth1/q0/cpus",
        "vf0/q0/cpus",
    ]
    assert (await platform.look_up(host, "syn0/q0/cpus"))[1] == ["vf0/q0/cpus"]


async def refusal(message):
    platform, host = await Canned().port("eth0").survey()
    (step,) = platform.plan(host, {"eth0/q0/cpus": "7"}).steps
    return platform.explain(step, Reply(1, f"sh: echo: write error: {message}"))


@pytest.mark.parametrize("message", ["Input/output error", "Operation not permitted", "Permission denied"])
async def test_a_managed_irq_is_called_that_and_sudo_is_not_suggested(message):
    """seastar 703, irqbalance 336"""
    explained = await refusal(message)
    assert explained.startswith("The kernel manages this IRQ") and "sudo" not in explained


async def test_a_managed_irq_is_locked_beforehand_where_the_kernel_shows_it():
    canned = Canned().port("eth0")
    canned.outputs["444"] = "/proc/irq/101/smp_affinity_list\n/proc/irq/10/smp_affinity_list"
    _, host = await canned.survey()
    assert [host.settings[queue.cpus_key].editable for queue in host.queues] == [True, False, True, True]
    placed = preset(host, "spread", host.nics)
    assert "eth0/q1/cpus" not in placed.wanted and "kernel-managed" in placed.notes[0]


async def test_a_full_vector_table_is_explained():
    """irqbalance 303"""
    assert "vector table is full" in (explained := await refusal("No space left on device"))
    assert "Choose another CPU" in explained


async def test_a_host_of_288_cpus_and_2800_irqs_is_spread_within_its_vector_tables():
    _, host = await with_cpus(Canned().port("eth0", "novel", [f"v-{n}" for n in range(2800)]), 288).survey()
    pins = list(preset(host, "spread", host.nics).wanted.values())
    assert (len(pins), len(set(pins)), max(map(pins.count, set(pins)))) == (2800, 288, 10)


@pytest.mark.parametrize(
    ("asked", "verdict"),
    [
        ("100", (Status.REFUSED, "The command reported no error, but eth0/q0/cpus reads 100.")),
        ("7", (Status.PENDING, "moves from CPU 100 at its next interrupt")),
    ],
)
async def test_an_irq_that_stays_put_is_not_called_applied(asked, verdict):
    """ethernet-linux-ice 42"""
    canned = with_cpus(Canned().port("eth0", "ice"), 128)
    read = {"/proc/irq/100/smp_affinity_list": asked, "/proc/irq/100/effective_affinity_list": "100"}
    assert await outcome(canned, "eth0/q0/cpus", "7", read) == verdict


async def test_an_xps_file_that_cannot_be_read_is_no_setting_and_no_error():
    """xdp-cpumap-tc 12"""
    canned = Canned().port("eth0", rings=1)
    canned.files[f"{NET}/eth0/queues/tx-0/xps_cpus"] = ""
    platform, host = await canned.survey()
    assert (host.warnings, "eth0/tx0/xps" in host.settings) == ((), False)
    assert platform.complete(host, {"eth0/q0/cpus": "4"}, Policy(xps_follows=True)) == {"eth0/q0/cpus": "4"}


async def test_a_ring_change_is_flagged_and_guarded_and_pins_are_read_again():
    """nmstate 1759"""
    canned = Canned().port("eth0", "ixgbe")
    canned.remote = True
    platform, host = await canned.survey()
    plan = platform.plan(replace(host, via=("eth0",)), {"eth0/ring/rx": "1024"})
    assert plan.guarded and Risk.RESETS_LINK in plan.steps[0].risks
    canned.files["/proc/irq/100/smp_affinity_list"] = "0-7"
    assert (await platform.settle(host, plan.steps[0])).value("eth0/q0/cpus") == "0-7"


async def test_another_process_can_undo():
    """seastar 2350, scylladb 19724, tuned 195"""
    async with demo() as session:
        before = whole_state()
        await apply(session, "eth2/channels/combined=4", "eth2/q1/cpus=9", "eth2/rx0/rps=2-3")
    assert whole_state() != before
    async with demo() as session:
        await undo_all(session)
    assert whole_state() == before


async def test_irqbalance_is_dealt_with_first_and_a_pin_left_to_it_is_watched():
    """irqbalance 246"""
    leave = Policy(Balancer.LEAVE)
    async with demo() as session:
        await apply(session, "irqbalance=running")
        assert "would overwrite pins" in (await proposed(session, "eth2/q1/cpus=9")).plan.steps[0].remark
        await apply(session, "eth2/q1/cpus=9", policy=leave)
        assert not find_drift(session)
        session._host = session.host.with_values({"eth2/q1/cpus": "2"})
        (drift,) = find_drift(session)
        assert "irqbalance" in drift.describe()


async def test_a_ban_goes_by_irq_is_verified_and_has_a_fallback():
    """irqbalance 202 and 213"""
    canned = Canned().port("eth0", "cxgb4", [f"enp5s0f4d1 (queue {n})" for n in range(12)], 12).irqbalance()
    platform, host = await canned.survey()
    (step,) = platform.plan(host, {"eth0/rx11/ban": "on"}).steps
    assert step.command.argv == (*client(host), "settings ban irqs 111 .")
    assert (await outcome(canned, "eth0/rx11/ban", "on", {}))[0] is Status.REFUSED
    del canned.outputs["setup"]
    platform, host = await canned.survey()
    with pytest.raises(InputError, match="Let pinning stop irqbalance instead"):
        platform.complete(host, {"eth0/rx11/cpus": "4"}, Policy(Balancer.BAN))


async def test_a_remote_pin_is_allowed_but_marked():
    """netutils-linux 164"""
    platform, host = await Canned().port("eth0", node=1).survey()
    wanted = {"eth0/q0/cpus": "2", "eth0/q1/cpus": "6"}
    assert len(platform.plan(host, wanted).steps) == 2
    rows = build_grid(
        host.with_values(wanted), frame(packets={"eth0/rx0": 9000, "eth0/rx1": 9000}), host.nics
    ).rows
    assert ["remote" in row.warnings for row in rows[:2]] == [True, False]


async def test_one_plan_shares_the_cpus_among_several_nics():
    """netutils-linux 8"""
    canned = Canned()
    for nic in ("eth0", "eth1"):
        canned.port(nic, "e1000e", [f"{nic}-rx-0", f"{nic}-tx-0"], rings=1, node=-1)
    _, host = await with_cpus(canned, 4).survey()
    assert list(preset(host, "spread", host.nics).wanted.values()) == ["1", "1", "2", "2"]


def test_a_netperf_without_interim_results_still_gives_a_rate_and_counts_its_finished_streams():
    """flent 91, 102 and 222"""
    spec = LoadSpec("192.0.2.1", (Client("one", 200),))
    parser = Netperf(spec).parser(spec.legs())
    parser.hear_probe("Sorry, Demo Mode not configured into this netperf.")
    parser.end(10)
    for _ in range(150):
        parser.hear_client("100,10.0,1,1,1,1,1", 10)
    assert (parser.reported(), parser.reading(Window(2, 10)).rate) == (150, 15000)
