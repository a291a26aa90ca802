"""The guest's irqbalance, worked by hand."""

import re

from tests.lab.hosts import wait_for


def start(guest, interval):
    """`interval` is the seconds between its rounds. It moves nothing before the first."""
    guest.afterwards("systemctl stop irqbalance; sed -i '$d' /etc/default/irqbalance")
    guest.sh(f"echo IRQBALANCE_ARGS=--interval={interval} >> /etc/default/irqbalance")
    guest.sh("systemctl start irqbalance")
    wait_for(lambda: "SLEEP" in tell(guest, "setup"), "irqbalance's socket")


def tell(guest, message):
    client = (
        "$s = IO::Socket::UNIX->new((glob q(/run/irqbalance/*.sock))[0]) or exit; print $s @ARGV; print <$s>"
    )
    return guest.sh(f"perl -MIO::Socket::UNIX -e '{client}' '{message}'", check=False)


def banned(guest):
    return set(map(int, re.findall(r"IRQ ([0-9]+)", tell(guest, "setup"))))
