"""A stand-in AIX host: OpenSSH's sshd on loopback, in a root with only ksh and the rig's commands."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.sshd import client_config, free_port, keygen, running

RIG = Path(__file__).with_name("aix_rig")


_AIX = {
    "usr/sbin": "bindintcpu bindprocessor chdev ifconfig lsattr lscfg lsdev lssrad no route schedo smtctl",
    "usr/local/bin": "netperf netserver",  # where make install puts them, outside a login's PATH
    "usr/bin": "entstat ethchan_config lparstat mpstat netstat oslevel ps uname vmstat who",
}
_FOLDERS = "dev etc opt/real opt/sshd proc run/sshd tmp usr/bin usr/lib usr/lib64 usr/local/bin usr/sbin"
_POSIX = "awk cat date env grep id mkdir mv nohup rm rmdir sed tr wc"

_ADAPTER = {
    "flow_ctrl": ("yes", "True+ yes no"),
    "intr_time": ("20", "True+ 0...1000 (+1)"),
    "queues_mgt": ("1", "False"),
    "queues_rx": ("2", "True 1...7 (+1)"),
    "queues_tx": ("2", "True 1...7 (+1)"),
    "vendor_knob": ("1", "True 0...3 (+1)"),
}
_INTERFACE = {
    "mtu": ("1500", "True 576...9000 (+1)"),
    "rfc1323": ("", "True 0...1 (+1)"),
    "state": ("up", "True up down detach"),
    "thread": ("off", "True on off"),
}
_SETTINGS = {
    **dict.fromkeys(("ent2", "ent3", "ent5"), _ADAPTER),
    **dict.fromkeys(("en0", "en1", "en4", "en5"), _INTERFACE),
    "ent0": {"min_buf_small": ("512", "True 512...4096 (+1)")},
    "ent1": _ADAPTER | {"queues_rx": ("3", "True 1...7 (+1)"), "queues_tx": ("3", "True 1...7 (+1)")},
    "ent4": {
        "adapter_names": ("ent2,ent3", "True"),
        "backup_adapter": ("NONE", "True"),
        "hash_mode": ("default", "True default src_port dst_port src_dst_port"),
        "mode": ("standard", "True standard 8023ad round_robin"),
    },
    "ent6": {
        "largesend": ("0", "True+ 0...1 (+1)"),
        "real_adapter": ("ent5", "True"),
        "thread": ("1", "True 0...1 (+1)"),
    },
    "no": {
        "ipforwarding": ("0", "D 0...1"),
        "ipqmaxlen": ("100", "R 100...2147483647"),
        "tcp_nodelayack": ("1", "D 0...1"),
        "tcp_sendspace": ("16384", "C 4096...2147483647"),
    },
    "schedo": {"fast_locks": ("0", "D! 0...1"), "krlock_enable": ("0", "D! 0...31")},
}


class StandIn:
    def __init__(self, folder):
        self.root, self.config = folder / "root", folder / "ssh_config"
        self.state = self.root / "var/aix"
        self._folder = folder
        self._build_root()

    def _build_root(self):
        root = self.root
        for name in _FOLDERS.split():
            (root / name).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        for name in ("bin", "lib", "lib64"):
            (root / name).symlink_to(f"usr/{name}")
        for name in ("null", "urandom"):
            (root / "dev" / name).touch()
        for name in ("sh", "ksh", "rksh"):
            (root / "usr/bin" / name).symlink_to("/opt/real/ksh93")
        for script in ("aix.ksh", "posix.ksh"):
            shutil.copy(RIG / script, root / "opt")
        shutil.copy(RIG / "oem_setup_env", root / "usr/bin")
        for folder, names in _AIX.items():
            for name in names.split():
                (root / folder / name).symlink_to("/opt/aix.ksh")
        for name in _POSIX.split():
            (root / "usr/bin" / name).symlink_to("/opt/posix.ksh")
        users = (
            f"{name}:*:{uid}:{uid}::/:/usr/bin/ksh\n"
            for name, uid in (("root", 0), ("sshd", 7), ("guest", 9))
        )
        (root / "etc/passwd").write_text("".join(users) + "padmin:*:0:0::/:/usr/bin/rksh\n")

    def serving(self):
        folder, etc = self._folder, self.root / "etc"
        for key in (etc / "host_key", folder / "key"):
            keygen(key)
        shutil.copy(folder / "key.pub", etc / "authorized_keys")
        port = free_port()
        (etc / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey /etc/host_key\n"
            "AuthorizedKeysFile /etc/authorized_keys\n"
            "PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nSetEnv PATH=/usr/bin\n"
        )
        client_config(folder, "aix", port, etc / "host_key")
        return running(RIG / "enter", self.root, folder / "sshd.log")

    def reset(self):
        for folder in (self.state, self.root / "etc/nictune"):
            shutil.rmtree(folder, ignore_errors=True)
        for device, settings in _SETTINGS.items():
            for name, (value, spec) in settings.items():
                self.write(f"defaults/{device}/{name}", value)
                for view, text in (("running", value), ("saved", value), ("specs", spec)):
                    self.write(f"{view}/{device}/{name}", text)
            self.write(f"configured/{device}", "0")
        (self.state / "bound").mkdir()
        self.write("boots", "10")
        self.write("hashing", "default")
        for record in ("log", "not-posix"):
            (self.state / record).touch()
            (self.state / record).chmod(0o666)

    @contextmanager
    def sudo(self):
        """No uid changes: the stand-ins take sudo's variable for root, and their state is opened to all."""
        for path in [*self.state.rglob("*")]:
            path.chmod(0o777)
        (self.root / "etc").chmod(0o1777)
        (self.root / "usr/bin/sudo").symlink_to("/opt/aix.ksh")
        try:
            yield
        finally:
            (self.root / "usr/bin/sudo").unlink()
            (self.root / "etc").chmod(0o755)

    def reboot(self):
        """Bindings are lost, saved values come into force, and every adapter gets other levels."""
        shutil.copytree(self.state / "saved", self.state / "running", dirs_exist_ok=True)
        self.write("hashing", self.read("saved/ent4/hash_mode"))
        for binding in (self.state / "bound").iterdir():
            binding.unlink()
        for counter in [self.state / "boots", *(self.state / "configured").iterdir()]:
            counter.write_text(f"{int(counter.read_text()) + 1}\n")

    def write(self, name, text=""):
        (self.state / name).parent.mkdir(parents=True, exist_ok=True)
        (self.state / name).write_text(f"{text}\n")

    def read(self, name):
        return (self.state / name).read_text().strip()

    def both(self, name):
        return self.read(f"running/{name}"), self.read(f"saved/{name}")

    def bindings(self):
        return {path.name: path.read_text().strip() for path in (self.state / "bound").iterdir()}

    def everything(self):
        """All that nictune could have changed."""
        files = (path for view in ("running", "saved", "bound") for path in (self.state / view).rglob("*"))
        files = (*files, self.state / "hashing")
        return {str(path.relative_to(self.state)): path.read_text() for path in files if path.is_file()}

    def ran(self, tool):
        return [line for line in self.read("log").splitlines() if line.startswith(f"{tool} ")]

    def sh(self, script):
        """By OpenSSH's own client, past nictune."""
        (self.root / "tmp/script").write_text(script)
        command = ["ssh", "-F", self.config, "aix", "PATH=$PATH:/usr/sbin /bin/sh /tmp/script"]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)
