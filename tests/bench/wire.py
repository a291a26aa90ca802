"""OpenSSH's sshd on a ticking host, behind a relay on loopback that counts the bytes of both directions."""

import os
import select
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

from tests.support.sshd import SSHD, client_config, keygen

_CONFIG = """HostKey {0}/host_key
AuthorizedKeysFile {0}/key.pub
StrictModes no
UsePAM no
PermitUserRC no
Compression no
LogLevel ERROR
SetEnv PATH=/usr/local/sbin:/usr/bin:/bin HOME={0} LD_PRELOAD={1}
"""
# sshd wants an account and a folder for its unprivileged half. Both exist in its mount namespace only.
_START = """mount -n --bind "$1/passwd" /etc/passwd; mount -n -t tmpfs -o mode=755 run /run; mkdir /run/sshd
exec "$2/usr/sbin/sshd" -i -e -f "$1/sshd_config" """


class Wire:
    """Serves one connection, to the alias `big` of `config`."""

    def __init__(self, host, folder):
        self.config, self.bytes = folder / "ssh_config", 0
        self._argv = host.command("sh", "-ec", _START, "sh", folder, SSHD)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(60)
        port = self._listener.getsockname()[1]
        for key in ("host_key", "key"):
            keygen(folder / key)
        (folder / "passwd").write_text(f"root:*:0:0::{folder}:/bin/sh\nsshd:*:7:7::/:/bin/false\n")
        (folder / "sshd_config").write_text(_CONFIG.format(folder, host.drivers))
        client_config(folder, "big", port, folder / "host_key")

    @contextmanager
    def open(self):
        relay = threading.Thread(target=self._serve, daemon=True)
        relay.start()
        with self._listener:
            yield self
        relay.join(30)

    def _serve(self):
        client, (ours, theirs) = self._listener.accept()[0], socket.socketpair()
        libraries = {"LD_LIBRARY_PATH": f"{SSHD}/usr/lib/{os.uname().machine}-linux-gnu"}
        sshd = subprocess.Popen(self._argv, stdin=theirs, stdout=theirs, env=os.environ | libraries)
        theirs.close()
        with sshd, client, ours, suppress(ConnectionError):
            other = {client: ours, ours: client}
            while True:
                source = select.select(other, [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                self.bytes += len(data)
                other[source].sendall(data)
