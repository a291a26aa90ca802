"""OpenSSH's sshd on loopback, with real PAM, sudo and shells. Its accounts exist only in its namespaces."""

import socket
import subprocess
from pathlib import Path

from tests.support.scale import SCALE
from tests.support.sshd import free_port, keygen, running

PASSWORD, PASSPHRASE, CODE = "pass 'word' $1", "open sesame", "492817"
ROOT_PASSWORD = "root's own"

# name: login shell, sshd's AuthenticationMethods
_ACCOUNTS = {
    "ann": ("/bin/sh", "publickey"),
    "jump": ("/bin/sh", "publickey"),
    "certified": ("/bin/sh", "publickey"),
    "typist": ("/bin/sh", "password"),
    "pam": ("/bin/sh", "keyboard-interactive"),
    "twofold": ("/bin/sh", "publickey,keyboard-interactive"),
    "cshell": ("/usr/bin/tcsh", "publickey"),
    "fisher": ("/usr/bin/fish", "publickey"),
    "noisy": ("/bin/bash", "publickey"),
    "barred": ("/usr/sbin/nologin", "publickey"),
    "pushed": ("/bin/sh", "keyboard-interactive"),
    **dict.fromkeys(["old", "slow", "none", "one", "two", "coder", "suse"], ("/bin/sh", "publickey")),
}
_OPTIONS = {
    "old": "PubkeyAcceptedAlgorithms ssh-rsa",
    "none": "MaxSessions 0",
    "one": "MaxSessions 1",
    "two": "MaxSessions 2",
}
PAM_SECONDS = 12 if SCALE > 1 else 2  # for `slow` to get a session, and for `pushed` to be approved
_NOISE = {
    "noisy/.bashrc": r"printf 'Welcome\n\377\033[31m no newline'; echo warning >&2",
    "cshell/.cshrc": "echo Hello from csh",
    "fisher/.config/fish/config.fish": "echo Hello from fish",
}
# The second factor is a stock PAM module that hands what was typed to a script. pam_stress asks anew.
_PAM = f"""auth [success=1 default=ignore] pam_succeed_if.so quiet user != pushed
auth sufficient pam_exec.so quiet /bin/sleep {PAM_SECONDS}
auth [success=1 default=ignore] pam_succeed_if.so quiet user != twofold
auth [success=done ignore=ignore default=die] pam_exec.so quiet expose_authtok /bin/sh /etc/check-code
auth required pam_unix.so nodelay
auth [success=2 default=ignore] pam_succeed_if.so quiet user != coder
auth required pam_stress.so
auth required pam_exec.so quiet expose_authtok /bin/sh /etc/check-code
auth required pam_permit.so
account required pam_permit.so
session [success=1 default=ignore] pam_succeed_if.so quiet user != slow
session required pam_exec.so quiet type=open_session /bin/sleep {PAM_SECONDS}
session required pam_permit.so
"""
_SUDOERS = """Defaults requiretty, use_pty, !lecture, !fqdn
Defaults:suse targetpw
ann, cshell, fisher, coder, suse ALL=(ALL) ALL
noisy, one, two ALL=(ALL) NOPASSWD: ALL
"""


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


class Server:
    def __init__(self, folder):
        self.folder, self.keys, self._etc = folder, folder / "keys", folder / "etc"
        self._log = folder / "sshd.log"
        self.port = free_port()
        self.keys.mkdir()
        self._make_keys()
        self._make_accounts()
        self._configure()

    def public(self, name):
        return (self.keys / f"{name}.pub").read_text()

    def fingerprint(self, name):
        return output("ssh-keygen", "-lf", self.keys / f"{name}.pub").split()[1]

    @property
    def said(self):
        return self._log.read_text()

    def _make_keys(self):
        for name in ("host", "plain", "stranger", "authority", "signed"):
            keygen(self.keys / name)
        keygen(self.keys / "host_ecdsa", "ecdsa")
        keygen(self.keys / "locked", passphrase=PASSPHRASE)
        keygen(self.keys / "locked_rsa", "rsa", PASSPHRASE)
        keygen(self.keys / "locked_stranger", passphrase=PASSPHRASE)
        sign = "ssh-keygen", "-q", "-s", self.keys / "authority", "-I", "test"
        output(*sign, "-n", "certified", self.keys / "signed.pub")
        output(*sign, "-h", "-n", "127.0.0.1", self.keys / "host.pub")
        output(*sign, "-h", "-V", "20200101:20200102", self.keys / "host_ecdsa.pub")

    def _make_accounts(self):
        users = {"root": (0, "/bin/sh"), "sshd": (900, "/bin/false")}
        users |= {name: (61000 + i, shell) for i, (name, (shell, _)) in enumerate(_ACCOUNTS.items())}
        hashed = output("openssl", "passwd", "-6", PASSWORD)
        self._write("passwd", "".join(f"{n}:x:{i}:{i}::/home/{n}:{sh}\n" for n, (i, sh) in users.items()))
        hashes = dict.fromkeys(_ACCOUNTS, hashed) | {"root": output("openssl", "passwd", "-6", ROOT_PASSWORD)}
        self._write("shadow", "".join(f"{n}:{hashes.get(n, '*')}:20000::::::\n" for n in users))
        home = self.folder / "home"
        for name, text in _NOISE.items():
            (home / name).parent.mkdir(parents=True)
            (home / name).write_text(f"{text}\n")
        for name in _ACCOUNTS:
            (home / name).mkdir(exist_ok=True)
            output("chown", "-R", str(users[name][0]), home / name)

    def _configure(self):
        for service in ("sshd", "sudo"):
            self._write(f"pam.d/{service}", _PAM)
        self._write("check-code", f'[ "$(tr -d "\\0")" = {CODE} ]\n')
        self._write("sudoers", _SUDOERS)
        self._write("hosts", f"127.0.0.1 localhost inner.invalid {socket.gethostname()}\n")
        self.impatient_port = next(port for port in iter(free_port, None) if port != self.port)
        self._write("impatient-port", str(self.impatient_port))
        self._write("authorized", "".join(map(self.public, ("plain", "locked", "locked_rsa"))))
        methods = (
            f"Match User {name}\nAuthenticationMethods {way}\n{_OPTIONS.get(name, '')}\n"
            for name, (_, way) in _ACCOUNTS.items()
        )
        self._write(
            "sshd_config",
            f"Port {self.port}\nListenAddress 127.0.0.1\nListenAddress ::1\nPidFile none\nStrictModes no\n"
            "HostKey /run/rig/keys/host\nHostKey /run/rig/keys/host_ecdsa\n"
            "HostCertificate /run/rig/keys/host-cert.pub\nTrustedUserCAKeys /run/rig/keys/authority.pub\n"
            "HostCertificate /run/rig/keys/host_ecdsa-cert.pub\n"
            "AuthorizedKeysFile /etc/authorized\nUsePAM yes\nPermitRootLogin no\nAcceptEnv SITE\n"
            f"PermitOpen inner.invalid:{self.port} 127.0.0.1:{self.port}\n{''.join(methods)}",
        )

    def _write(self, name, text):
        (self._etc / name).parent.mkdir(parents=True, exist_ok=True)
        (self._etc / name).write_text(text)

    def serving(self):
        return running(Path(__file__).with_name("enter-login"), self.folder, self._log, servers=2)
