"""A program that loses packets between two readings of `nictune path`, and counts them by itself.

It must run in a network namespace of its own. It prints its own counts and nictune's JSON.
"""

import json
import os
import socket
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from io import StringIO

SENT = 300


def drained(receiver):
    received = 0
    with suppress(BlockingIOError):
        while receiver.recv(9000, socket.MSG_DONTWAIT):
            received += 1
    return received


def overfill(receiver, kept):
    """The socket is kept open, as one that is closed has no owner."""
    kept.append(receiver)
    with socket.socket(receiver.family, socket.SOCK_DGRAM) as sender:
        for _ in range(SENT):
            sender.sendto(b"x" * 500, receiver.getsockname())
    return SENT - drained(receiver)


def bound(address, port, buffer=8192):
    receiver = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
    receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, buffer)
    receiver.bind((address, port))
    return receiver


def overrun_listener(kept):
    """Each client sends one SYN, and is closed before it would send another."""
    kept.append(server := socket.create_server(("127.0.0.1", 8080), backlog=4))
    turned_away = 0
    for _ in range(30):
        with socket.socket() as client:
            client.setblocking(False)
            client.connect_ex(server.getsockname())
            try:
                client.getpeername()
            except OSError:
                turned_away += 1
    return turned_away


def overrun_qdisc():
    """With IP_RECVERR, the sender hears of each packet that the qdisc refuses."""
    refused, ip_recverr = 0, 11
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.setsockopt(socket.IPPROTO_IP, ip_recverr, 1)
        for _ in range(SENT):
            try:
                sender.sendto(b"x" * 500, ("192.0.2.1", 9))
            except OSError:
                refused += 1
    return refused


def send_fragments():
    """They are ordinary traffic, in which nothing is lost."""
    for address in ("127.0.0.1", "::1"):
        with bound(address, 7000, 100_000) as receiver, bound(address, 0) as sender:
            for _ in range(100):
                sender.sendto(b"x" * 4000, receiver.getsockname())
                receiver.recv(9000)


def nested():
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    print("ready", flush=True)
    sys.stdin.readline()
    kept = []
    print(overfill(bound("127.0.0.1", 5353), kept), flush=True)
    sys.stdin.readline()


def main():
    from nictune.app.cli.commands import advise
    from nictune.app.cli.main import main as nictune

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    inner = subprocess.Popen(["unshare", "--net", sys.executable, "-I", __file__, "nested"], **pipes)
    inner.stdout.readline()
    own, kept, observe = {"pid": os.getpid(), "nested pid": inner.pid}, [], advise.observe

    async def lose(_seconds):
        print(file=inner.stdin, flush=True)
        own["nested"] = int(inner.stdout.readline())
        own["udp4"], own["udp6"] = (overfill(bound(*at), kept) for at in (("127.0.0.1", 8125), ("::1", 8126)))
        own["listen"], own["qdisc"] = overrun_listener(kept), overrun_qdisc()
        send_fragments()

    async def observe_the_loss(session, seconds):
        """The loss takes the place of the wait, so that all of it lies between the two readings."""
        session.clock.sleep = lose
        return await observe(session, seconds)

    advise.observe, sys.argv = observe_the_loss, ["nictune", "path", "local", "--json"]
    with redirect_stdout(StringIO()) as shown, suppress(SystemExit):
        nictune()
    inner.communicate()
    print(json.dumps([own, json.loads(shown.getvalue())]))


if __name__ == "__main__":
    nested() if sys.argv[1:] else main()
