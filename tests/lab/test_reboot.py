"""Each export with its real consumer, through a reboot of the guest with irqbalance enabled."""

import re
import shlex

import pytest

from tests.lab import irqbalance
from tests.lab.cli import apply, nictune, sets
from tests.lab.hosts import SSH_CONFIG, changed, wait_for
from tests.lab.test_export import SCRIPT, TUNING, UNIT

pytestmark = [pytest.mark.lab, pytest.mark.full, pytest.mark.timeout(900)]

PINS = {f"eth2-TxRx-{queue}": str(queue + 1) for queue in range(5)}


@pytest.fixture
def guest_to_reboot(full_guest):
    """irqbalance is enabled but stopped, as after an incident."""
    full_guest.afterwards("systemctl disable irqbalance")
    full_guest.sh("systemctl enable irqbalance")
    yield full_guest
    full_guest.clean_up()
    full_guest.reboot()


def install(guest, kind, *changes):
    """The file goes where its own first lines say."""
    done = nictune("export", "--format", kind, *changes)
    path = {"script": SCRIPT, "systemd": UNIT}.get(kind) or re.search(r"Save as (\S+)\. ", done.stdout)[1]
    guest.write(path, done.stdout)
    return done


def shown(guest, query, label):
    return re.findall(rf"(?m)^{label}:\s*(\w+)", guest.sh(f"ethtool {query}"))[-1]


def assert_tuned(guest):
    assert guest.pins("eth2-") == PINS
    assert [shown(guest, "-g eth2", "RX"), shown(guest, "-c eth2", "rx-usecs")] == ["1024", "100"]
    assert shown(guest, "-k eth2", "generic-receive-offload") == "off"
    files = "/sys/class/net/eth2/queues/rx-1/rps_cpus /proc/sys/net/core/netdev_budget"
    assert guest.sh(f"cat {files}").split() == ["c0", "600"]
    assert guest.sh("systemctl --failed --no-legend") == ""


def test_the_script_lasts_binds_a_late_application_and_is_added_to(guest_to_reboot):
    guest = guest_to_reboot
    guest.write(
        "/etc/systemd/system/late.service",
        "[Unit]\nWants=network-online.target\nAfter=network-online.target\n[Install]\nWantedBy=multi-user.target\n"
        "[Service]\nExecStartPre=/bin/sleep 5\nExecStart=/usr/bin/redis-server --port 7000\n",
    )
    guest.afterwards("systemctl disable late")
    guest.sh("systemctl enable --now late")
    wait_for(lambda: guest.sh("pidof redis-server", check=False), "the application")
    apply(*TUNING, "process/redis-server/cpus=6")
    install(guest, "script")
    install(guest, "systemd")
    guest.afterwards("systemctl disable nictune-tune")
    guest.sh(f"systemd-analyze verify {UNIT} && systemctl enable nictune-tune")

    def is_bound():
        return guest.sh("taskset -pc $(pidof redis-server)", check=False).endswith(": 6")

    guest.reboot()
    assert_tuned(guest)
    assert is_bound() and not guest.sh("pidof irqbalance", check=False)
    assert "Started irqbalance" in guest.sh("journalctl -b -u irqbalance")
    log = guest.sh("journalctl -b -o cat _PID=1")
    assert log.index("Finished nictune-tune.service") < log.index("Reached target network-online.target")
    guest.sh("systemctl restart late")
    wait_for(is_bound, "the new process to be bound", pause=1)

    assert SCRIPT in nictune("plan", *sets("eth2/ring/rx=512")).stdout
    apply("eth2/ring/tx=512")
    assert "It adds to" in install(guest, "script").stderr
    guest.reboot()
    assert_tuned(guest)
    assert is_bound() and shown(guest, "-g eth2", "TX") == "512"


def test_bans_last_through_a_boot_and_a_restart_of_irqbalance(guest_to_reboot):
    guest = guest_to_reboot
    irqbalance.start(guest, interval=2)
    apply("eth2/q0/cpus=2", options=["--irqbalance", "ban"])
    install(guest, "script")
    install(guest, "systemd")
    guest.afterwards("systemctl disable nictune-tune")
    guest.sh("systemctl enable nictune-tune")

    def holds():
        return irqbalance.banned(guest) == {guest.irq("eth2-TxRx-0")} and guest.pins()["eth2-TxRx-0"] == "2"

    guest.reboot()
    assert holds()
    guest.sh("systemctl restart irqbalance")
    wait_for(holds, "the ban to come back", pause=1)


def test_the_playbook_checks_applies_once_and_lasts(guest_to_reboot, untouched, clients):
    guest, control = guest_to_reboot, clients[0]
    files = {"play.yaml": nictune("export", "--format", "ansible", *sets(*TUNING)).stdout}
    files |= {name: (SSH_CONFIG.parent / name).read_text() for name in ("id_ed25519", "known_hosts")}
    for name, text in files.items():
        control.sh(f"umask 077; printf %s {shlex.quote(text)} > /root/{name}")
    guest.afterwards(f"systemctl disable nictune-tune; rm -rf {SCRIPT}* {UNIT} /root/.ansible")

    def changes(*options):
        ssh = "--private-key id_ed25519 --ssh-common-args='-o UserKnownHostsFile=/root/known_hosts'"
        run = f"ansible-playbook -i 198.18.2.2, {ssh} {' '.join(options)} play.yaml"
        said = control.sh(f"cd /root; LC_ALL=C.UTF-8 ANSIBLE_PIPELINING=1 {run} 2>&1 | cat", seconds=300)
        assert "unreachable=0" in said and "failed=0" in said, said
        return int(re.search(r"changed=(\d+)", said)[1])

    assert changes("--check") > 0
    assert changed(untouched, guest.dump()) == {} and not guest.sh(f"ls {SCRIPT} {UNIT}", check=False)
    assert changes() > 0
    assert_tuned(guest)
    assert changes() == 0
    guest.pin("eth2-TxRx-3", "0")
    assert guest.sh(f"{SCRIPT} --check 2>&1 || echo $?").endswith("eth2/q3/cpus reads 0, not 4\n3")
    guest.reboot()
    assert_tuned(guest)
    assert changes("--check") == 0


def test_tuned_is_named_as_a_rival_and_its_profile_lasts(guest_to_reboot):
    guest = guest_to_reboot
    site = "[main]\ninclude=network-latency\n[net]\ndevices=eth2\nring=rx 512 tx 512\ntxqueuelen=777\n"
    guest.write("/etc/tuned/profiles/site/tuned.conf", site)
    guest.afterwards("tuned-adm off; systemctl disable --now tuned")
    guest.sh("systemctl enable --now tuned; tuned-adm profile site")
    changes = sets(*TUNING, "eth2/mtu=1400", "sysctl/net.core.busy_poll=20")
    said = nictune("plan", *changes).stdout
    assert "tuned's profile site sets sysctl/net.core.busy_poll to 50 and eth2/ring/rx to 512" in said

    left_out = install(guest, "tuned", *changes).stderr
    print(left_out)
    assert "eth2/q4/cpus=5" in left_out and "eth2/rss/udp4=sdfn" in left_out
    guest.sh("tuned-adm profile nictune")
    guest.reboot()
    assert [shown(guest, "-g eth2", way) for way in ("RX", "TX")] == ["1024", "512"]
    assert [shown(guest, "-l eth2", "Combined"), shown(guest, "-k eth2", "generic-receive-offload")] == [
        "5",
        "off",
    ]
    assert (shown(guest, "-c eth2", "rx-usecs") == "100") is ("rx-usecs" not in left_out)
    files = "mtu tx_queue_len queues/rx-1/rps_cpus queues/tx-2/xps_cpus /proc/sys/net/core/busy_*"
    assert guest.sh(f"cd /sys/class/net/eth2; cat {files}").split() == ["1400", "777", "c0", "08", "20", "50"]

    install(guest, "script", *changes)
    install(guest, "systemd", *changes)
    guest.afterwards("systemctl disable nictune-tune")
    guest.sh("systemctl enable nictune-tune")
    guest.reboot()
    assert_tuned(guest)


def test_link_files_networkmanager_and_sysctls_last_and_names_stay(guest_to_reboot):
    guest = guest_to_reboot
    named = "[Match]\nPermanentMACAddress=52:54:00:18:00:05\n[Link]\nName=spare5\nTxBufferSize=512\n"
    guest.write("/etc/systemd/network/05-spare.link", named)
    guest.write("/etc/systemd/network/10-eth3.network.d/mtu.conf", "[Link]\nMTUBytes=1450\n")
    guest.write("/etc/sysctl.d/99-site.conf", "net.core.netdev_budget = 400\n")
    guest.afterwards("nmcli connection delete spare; systemctl disable NetworkManager")
    guest.sh("""systemctl enable --now NetworkManager
        nmcli connection add con-name spare type ethernet ifname eth4 ethtool.ring-rx 512 \\
            ipv4.method manual ipv4.addresses 198.18.4.2/24 ipv6.method disabled""")
    guest.reboot()
    by_manager = sets(
        "eth4/ring/rx=1024", "eth4/mtu=1300", "eth4/offload/gro=off", "eth4/coalesce/rx-usecs=80"
    )
    by_sysctl = sets("sysctl/net.core.netdev_budget=600", "sysctl/net.ipv4.tcp_rmem=4096 65536 999999")
    said = nictune("plan", *by_manager, *by_sysctl, *sets("eth3/mtu=1400", "spare5/ring/tx=1024")).stdout
    assert "NetworkManager's connection spare sets eth4/ring/rx to 512" in said
    assert "systemd-networkd's /etc/systemd/network/10-eth3.network sets eth3/mtu to 1450" in said
    assert "05-spare.link sets spare5/ring/tx to 512" in said
    assert "/etc/sysctl.d/99-site.conf sets sysctl/net.core.netdev_budget to 400" in said

    guest.sh(nictune("export", "--format", "networkmanager", *by_manager).stdout)
    install(guest, "sysctl", *by_sysctl)
    install(guest, "link", *sets(*TUNING, "eth2/offload/tso=off", "eth2/txqueuelen=2000"))
    install(guest, "link", *sets("spare5/ring/rx=2048"), "--nic", "spare5")
    guest.reboot()
    install(guest, "link", *sets("spare5/mtu=1280"), "--nic", "spare5")
    guest.reboot()
    assert guest.sh("ls /sys/class/net").split() == ["eth0", "eth1", "eth2", "eth3", "eth4", "lo", "spare5"]
    rings = [("eth2", "RX"), ("eth4", "RX"), ("spare5", "RX"), ("spare5", "TX"), ("eth0", "RX")]
    assert [shown(guest, f"-g {nic}", way) for nic, way in rings] == ["1024", "1024", "2048", "512", "256"]
    assert [shown(guest, f"-c {nic}", "rx-usecs") for nic in ("eth2", "eth4")] == ["100", "80"]
    assert {shown(guest, f"-k {nic}", "generic-receive-offload") for nic in ("eth2", "eth4")} == {"off"}
    assert [shown(guest, "-l eth2", "Combined"), shown(guest, "-k eth2", "tcp-segmentation-offload")] == [
        "5",
        "off",
    ]
    files = "eth2/tx_queue_len eth4/mtu spare5/mtu /proc/sys/net/*/netdev_budget /proc/sys/net/*/tcp_rmem"
    assert guest.sh(f"cd /sys/class/net; cat {files}").split() == [
        "2000",
        "1300",
        "1280",
        "600",
        "4096",
        "65536",
        "999999",
    ]
