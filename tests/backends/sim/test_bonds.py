import pytest

from nictune.app.workflows.host.findings import observe
from tests.support.demo_host import apply, demo, undo_all, whole_state

POLICY = "bond0/bond/xmit_hash_policy"


async def flows(session):
    """The pair holds what each member receives and sends, as shares of the bond's own counts."""
    (frame,) = await observe(session, 2)
    bond, members = frame.nics["bond0"], [frame.nics[name] for name in ("eth0", "eth1")]
    return [m.rx.packets / bond.rx.packets for m in members], [
        m.tx.packets / bond.tx.packets for m in members
    ]


async def test_the_policy_decides_which_member_sends_and_not_which_receives():
    async with demo("bond@exact") as session:
        bond = session.host.nic("bond0")
        assert (bond.members, bond.mode, bond.speed) == (("eth0", "eth1"), "802.3ad", 20_000)
        assert (bond.addresses, session.host.nic("eth0").addresses) == (("198.18.0.2",), ())
        for policy, first, within in (
            ("layer2", 1, 0.001),
            ("layer2+3", 2 / 3, 0.001),
            ("layer3+4", 0.5, 0.08),
        ):
            await apply(session, f"{POLICY}={policy}")
            received, sent = await flows(session)
            assert sent == pytest.approx([first, 1 - first], abs=within)
            assert received == pytest.approx([0.5, 0.5], abs=0.03)


async def test_a_bond_hands_its_mtu_down_and_everything_is_undone():
    async with demo("bond") as session:
        before = whole_state("bond")
        assert (await apply(session, "bond0/mtu=9000", "bond0/txqueuelen=5", f"{POLICY}=layer3+4")).ok
        assert [port["mtu"] for port in whole_state("bond")["ports"].values()] == [9000, 9000]
        assert (await undo_all(session)).ok and whole_state("bond") == before


async def test_only_the_first_member_of_an_active_backup_bond_works(tmp_path):
    bonds = "[{members: [eth0, eth1], mode: active-backup, hash: layer3+4}]"
    (tmp_path / "backup.yaml").write_text(f"like: bond\nbonds: {bonds}")
    async with demo(tmp_path / "backup.yaml") as session:
        assert await flows(session) == ([1, 0], [1, 0])
