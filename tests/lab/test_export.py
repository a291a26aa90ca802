"""A tuning that is kept: as a script, a systemd unit and a profile."""

import pytest

from tests.lab import irqbalance
from tests.lab.cli import apply, nictune, sets
from tests.lab.hosts import RELOAD_IGB, changed, wait_for

pytestmark = pytest.mark.lab

SCRIPT, UNIT = "/usr/local/sbin/nictune-tune", "/etc/systemd/system/nictune-tune.service"
TUNING = [
    "eth2/channels/combined=5",
    "eth2/ring/rx=1024",
    "eth2/coalesce/rx-usecs=100",
    "eth2/offload/gro=off",
    "eth2/rss/udp4=sdfn",
    "eth2/rx1/rps=6-7",
    "eth2/tx2/xps=3",
    "sysctl/net.core.netdev_budget=600",
    *(f"eth2/q{queue}/cpus={queue + 1}" for queue in range(5)),
]


def install(guest, kind, path, *changes):
    text = nictune("export", "--format", kind, *changes).stdout
    guest.write(path, text)


def test_the_script_and_its_unit_restore_the_tuning_after_a_driver_reload(guest, untouched):
    apply(*TUNING)
    tuned = guest.dump()
    install(guest, "script", SCRIPT)
    install(guest, "systemd", UNIT)

    guest.sh(f"{RELOAD_IGB}\nsysctl -w net.core.netdev_budget=300")
    assert changed(untouched, guest.dump()) == {}
    assert "nictune: failed" not in guest.sh(f"sh {SCRIPT} 2>&1")
    assert changed(tuned, guest.dump()) == {}
    guest.sh(f"sh {SCRIPT}")
    assert changed(tuned, guest.dump()) == {}, "a second run did harm"

    assert guest.sh(f"systemd-analyze verify {UNIT} 2>&1") == ""
    guest.afterwards(f"systemctl disable --now --no-reload nictune-tune; rm {UNIT}; systemctl daemon-reload")
    guest.sh("systemctl enable nictune-tune; modprobe -r igb")
    assert guest.pins("eth2") == {}
    guest.sh("modprobe igb")
    exited = "systemctl show --value -p ExecMainExitTimestampMonotonic nictune-tune"
    wait_for(lambda: guest.sh(exited) != "0", "the unit to run by itself", pause=0.5)
    assert guest.sh("systemctl show --value -p Result nictune-tune") == "success"
    assert changed(tuned, guest.dump()) == {}


def test_the_script_bans_its_irqs_and_keeps_other_bans(guest):
    irqbalance.start(guest, interval=3600)
    theirs = guest.irq("eth3-rxtx-5")
    irqbalance.tell(guest, f"settings ban irqs {theirs}")
    install(guest, "script", SCRIPT, *sets("eth2/q0/cpus=2", "eth1/rx1/cpus=5"), "--irqbalance", "ban")
    guest.sh(f"sh {SCRIPT}")
    assert irqbalance.banned(guest) == {theirs, guest.irq("eth2-TxRx-0"), guest.irq("virtio2-input.1")}
    pins = guest.pins()
    assert (pins["eth2-TxRx-0"], pins["virtio2-input.1"]) == ("2", "5")


def test_an_exported_profile_applies(guest, untouched, tmp_path):
    apply("eth2/channels/combined=5", "eth2/q4/cpus=1", "sysctl/net.core.netdev_budget=600")
    tuned, profile = guest.dump(), tmp_path / "profile.yaml"
    profile.write_text(nictune("export", "--format", "profile").stdout)
    assert "rss" not in profile.read_text(), "nobody asked for an RSS table"
    guest.restore(untouched)
    apply(options=["--profile", profile])
    assert changed(tuned, guest.dump()) == {}


def test_swapped_names_are_followed_at_home_and_refused_elsewhere(guest, untouched):
    install(guest, "script", SCRIPT, *sets("sysctl/net.core.netdev_budget=600", "eth2/rx1/rps=6-7"))
    bus = "basename $(readlink /sys/class/net/{}/device)".format
    # To the script, this is as if eth2 and eth3 had changed names since it was made.
    guest.sh(f'sed -i "/^find_nic /s/ eth2 / eth3 /" {SCRIPT}')
    clone = f"unshare -u sh -c 'echo clone > /proc/sys/kernel/hostname; sh {SCRIPT}' 2>&1 || echo status $?"
    said = guest.sh(clone)
    assert f"eth3 at {guest.sh(bus('eth2'))}, but here that address belongs to eth2" in said
    assert said.endswith("status 1") and changed(untouched, guest.dump()) == {}
    assert "eth3 is eth2 here" in guest.sh(f"sh {SCRIPT} 2>&1")
    assert guest.sh("cat /sys/class/net/eth2/queues/rx-1/rps_cpus") == "c0"


def test_with_a_cpu_gone_the_script_leaves_the_pins_to_irqbalance(guest):
    irqbalance.start(guest, interval=3600)
    install(guest, "script", SCRIPT, *sets("eth2/q0/cpus=2", "eth2/q1/cpus=7", "eth2/rx1/rfs=64"))
    online = "/sys/devices/system/cpu/cpu7/online"
    guest.afterwards(f"echo 1 > {online}")
    guest.sh(f"echo 0 > {online}; echo 1 > /proc/irq/{guest.irq('eth2-TxRx-0')}/smp_affinity_list")
    said = guest.sh(f"sh {SCRIPT} 2>&1 || echo status $?")
    assert "refused to place anything on CPUs" in said and said.endswith("status 1")
    assert guest.pins()["eth2-TxRx-0"] != "2" and guest.sh("pidof irqbalance")
    assert guest.sh("cat /sys/class/net/eth2/queues/rx-1/rps_flow_cnt") == "64"


def test_our_own_connection_does_not_narrow_a_preset():
    assert "as no port is busy" in nictune("export", "--format", "profile", "--preset", "spread").stdout
