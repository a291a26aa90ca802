import asyncio
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from nictune.app.files.demos import DemoFiles
from nictune.app.files.scenarios import read_scenario
from nictune.app.workflows.measure.recorder import record
from nictune.app.workflows.teaching.course import begin
from nictune.backends.demos import list_demos, own_goal, own_load
from nictune.backends.scenarios import find_demo, load_scenario, objections
from nictune.core.errors import InputError
from tests.support.demo_host import apply, demo
from tests.support.samples import SAMPLES
from tests.support.studies import true_figures
from tests.support.values import seeded

SAMPLE = (SAMPLES / "scenario-v1.yaml").read_text()


@pytest.fixture
def written(tmp_path):
    def write(text, name="my host@work.yaml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


async def test_the_version_1_sample_opens_whole_and_can_be_tuned(written):
    path = written(SAMPLE)
    async with demo(path) as session:
        host, (nic,) = session.host, session.host.nics
        assert (host.name, host.simulated, len(host.topology.cpus)) == ("web01", True, 24)
        assert (nic.name, nic.driver, nic.node, nic.speed) == ("ens1", "ixgbe", 1, 25_000)
        keys = ("ens1/q2/cpus", "ens1/coalesce/rx-usecs", "sysctl/net.core.netdev_budget")
        assert [host.value(key) for key in keys] == ["1", "50", "600"]
        load = own_load(session.transport)
        assert (load.seconds, load.streams, own_goal(session.transport)) == (5, 64, "p99")
        before = await true_figures(path, 1)
        await apply(session, *(f"ens1/q{ring}/cpus={6 + ring}" for ring in range(4)))
    after = await true_figures(path, 1)
    assert before["drops"] > 100_000 and after["drops"] == 0 and after["p99"] < before["p99"] / 10


async def test_settings_last_until_the_file_says_something_else(written):
    async def pin(text, *assignments):
        async with demo(written(text)) as session:
            if assignments:
                await apply(session, *assignments)
            return session.host.value("ens1/q0/cpus")

    assert await pin(SAMPLE, "ens1/q0/cpus=7") == await pin(f"# a remark\n{SAMPLE}") == "7"
    assert await pin(SAMPLE.replace("[0, 0, 1, 1]", "[2, 0, 1, 1]")) == "2"


@pytest.mark.parametrize("name", list_demos())
def test_a_scenario_can_be_like_any_demo(written, name):
    shipped = load_scenario(name)
    assert list(objections(shipped)) == []
    own = read_scenario(written(f"like: {name}\ncosts: {{stack: 9}}", "slow.yml"))
    assert own == replace(shipped, hostname="demo-slow", costs=replace(shipped.costs, stack=9))


@pytest.mark.parametrize("page", ["scenarios.md", "exercises.md"])
async def test_the_documented_examples_run(written, page):
    manual = (Path(__file__).parents[3] / "docs" / page).read_text()
    examples = re.findall(r"```yaml\n(.*?)```", manual, re.S)
    assert len(examples) >= 2
    for example in examples:
        async with demo(written(example)) as session:
            await begin(session)
            (frame,) = (await record(session, "", 1)).frames
        assert sum(nic.rx.packets for nic in frame.nics.values()) > 100_000


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("version: 1", "version: 2", "format version 2"),
        ("irqbalance", "irqbalanse", r"line 6: 'irqbalanse' .* Did you mean irqbalance\?"),
        ("nodes: 2", "nodes: 0", "line 5: nodes: 0 is out of range"),
        ("nodes: 2, cores_per_node: 6", "nodes: 64, cores_per_node: 64", "line 5: that makes 8192 CPUs"),
        ("node: 1,", "node: 2,", "line 8: there is no node 2"),
        ("[0, 0, 1, 1]", "[0, 24]", "line 9: there is no CPU 24. The CPUs are 0 to 23"),
        ("[0, 0, 1, 1]", "[]", "line 9: cpus needs a CPU"),
        ("cpus: [0, 0, 1, 1], ", "", "line 8: .* lacks `cpus`"),
        ("name: ens1", "name: '[b]$(x)'", "line 8: .* not a legal value of name"),
        ("ixgbe", "shient", "line 8: shient is AIX's"),
        ("rx_usecs: 50", "rx_usecs: 5000", "line 9: ixgbe does not take"),
        ("rx_usecs: 50", "first_irq: 30", "line 9: ens1's IRQs overlap those of the disk"),
        ("nic: ens1", "nic: ens2", "line 12: the traffic names 'ens2'.*The NICs are: ens1"),
        ("700k", "nan", "line 12: rate: 'nan' is not a number"),
        ("netdev_budget", "netdev_buget", "line 13: .*Did you mean net.core.netdev_budget"),
        ("  address: 198.18.7.2", "  address: 198.18.7.3", "line 16: the load goes to 198.18.7.3"),
        ("TCP_RR", "TCP_STREAM", "line 20: the load does not measure p99"),
        ("seed: 3", "like: routr", r"line 4: .*Did you mean router\?"),
        ("seed: 3", "like: aix", "line 8: AIX has the shient adapters ent1 and ent2"),
        (SAMPLE, "like: server\nprocessors: {nodes: 1}", "there is no CPU 14.*`disk` comes from `like`"),
        (SAMPLE, "seed: 1", "lacks `nics`"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_is_named_with_its_line(written, old, new, said):
    with pytest.raises(InputError, match=said):
        read_scenario(written(SAMPLE.replace(old, new)))


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("{stage: contrack}", r"cannot be at 'contrack'. Did you mean conntrack\?"),
        ("{stage: ring, share: 0.1}", "cannot be at 'ring'.*The stages are: link, port"),
        ("{stage: conntrack, share: 0.1}", "conntrack lacks `needs`. It takes: needs, share"),
        ("{stage: firewall, share: 0.1, port: 80}", "firewall takes no `port`"),
        ("{stage: firewall, share: 3}", "share: 3 is out of range. It must be at most 1"),
        ("{stage: link, nic: ens1}", "lacks `share` or `every`"),
        ("{stage: link, nic: eth0, every: 9}", "names 'eth0', which is no NIC. The NICs are: ens1"),
        ("{stage: xdp, nic: ens1, share: 0.1}", "ixgbe does not count XDP's drops here. Use mlx5_core"),
        ("{stage: ip, share: 0.2}", "already such a fault at ip"),
        ("{stage: udp-buffer, port: 53, needs: 1M, share: 0.1}", "no traffic meets .* Add udp traffic"),
        ("{stage: reassembly, needs: 9M, share: 0.1}", "no traffic meets .* over 1472 bytes"),
    ],
)
def test_a_mistake_in_a_fault_is_named_with_its_line(written, fault, said):
    with pytest.raises(InputError, match=f"line 23: .*{said}"):
        read_scenario(written(f"{SAMPLE}faults:\n  - {{stage: ip, share: 0.1}}\n  - {fault}\n"))


def test_aix_takes_no_faults(written):
    with pytest.raises(InputError, match="line 2: only a Linux host"):
        read_scenario(written("like: aix\nfaults: [{stage: ip, share: 0.1}]"))


def test_a_scenario_without_faults_finds_the_settings_that_the_first_release_saved(written):
    assert find_demo(str(written(SAMPLE)), DemoFiles())[0] == "own-d868dab6e7a2d0b9"


NUMBERS = [found.span() for found in re.finditer(r"(?<=[ \[])[0-9.]+k?(?=[,\]}\n])", SAMPLE)][1:]
EXTREMES = st.sampled_from(["0", "1", "2", "0.001", "7", "64", "100", "100000", "1e9", "-1"])


@seeded(25)
@given(st.dictionaries(st.sampled_from(NUMBERS), EXTREMES, min_size=1, max_size=2))
def test_any_numbers_are_refused_or_run(written, changes):
    text = SAMPLE
    for (start, end), number in sorted(changes.items(), reverse=True):
        text = text[:start] + number + text[end:]

    async def run(path):
        async with demo(path) as session:
            return await record(session, "", 1, replace(own_load(session.transport), warmup=0))

    try:
        read_scenario(path := written(text))
    except InputError as error:
        assert ", line " in str(error)
    else:
        assert all(0 <= cpu.busy <= 100 for cpu in asyncio.run(run(path)).frames[0].cpus.values())
