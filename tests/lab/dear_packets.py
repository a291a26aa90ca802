"""Making each packet that the guest receives cost a fixed time.

A fixed amount of work would not do. The speed of a shared machine can change fivefold within a minute, and
the number of packets that a capped CPU handles would change with it.
"""

import struct

_PINNED = "/sys/fs/bpf/dear"
_TIMED_THOUSANDS = 50

# The system call bpf loads a classifier and pins it, so that the guest needs no compiler.
_LOAD = """perl -e '
    my ($code, $licence, $path) = (pack("H*", shift), "", shift);
    my $load = pack "L L P p", 3, length($code) / 8, $code, $licence;
    my $program = syscall 321, 5, $load, length $load;
    $program >= 0 or die "the program was not loaded: $!";
    my $pin = pack "p L", $path, $program;
    syscall(321, 6, $pin, length $pin) == 0 or die "the program was not pinned: $!"'"""


def _instruction(opcode, target=0, source=0, jump=0, value=0):
    return struct.pack("<BBhi", opcode, source << 4 | target, jump, value)


def _count_to(number):
    return [
        _instruction(0xB7, target=8, value=number),  # r8 = number
        _instruction(0x17, target=8, value=1),  # r8 -= 1
        _instruction(0x55, target=8, jump=-2),  # back by one while r8 != 0
    ]


def _busy_wait(microseconds):
    """This BPF program times a short count, and counts on at that speed until the time must be up.

    It reads the clock only twice, as CPUs that read QEMU's clock all the time hold each other up.
    """
    now = _instruction(0x85, value=5)  # r0 = bpf_ktime_get_ns()
    return b"".join(
        [
            now,
            _instruction(0xBF, target=6, source=0),  # r6 = r0
            *_count_to(1000 * _TIMED_THOUSANDS),
            now,
            _instruction(0x1F, target=0, source=6),  # r0 -= r6
            _instruction(0xB7, target=7, value=_TIMED_THOUSANDS * 1000 * microseconds),
            _instruction(0x3F, target=7, source=0),  # r7 /= r0, which gives the thousands of the whole wait
            _instruction(0xE5, jump=5),  # may_goto, which shows the verifier that the loop ends
            *_count_to(1000),
            _instruction(0x17, target=7, value=1),  # r7 -= 1
            _instruction(0x65, target=7, jump=-6, value=_TIMED_THOUSANDS),  # again while r7 is greater
            _instruction(0xB7, target=0, value=0),  # r0 = TC_ACT_OK
            _instruction(0x95),  # exit
        ]
    )


def make_packets_dear(guest, nic, microseconds):
    """The cost ends with the test."""
    guest.afterwards(f"tc qdisc del dev {nic} ingress; rm -f {_PINNED}")
    guest.sh(f"""
        {_LOAD} {_busy_wait(microseconds).hex()} {_PINNED}
        tc qdisc add dev {nic} ingress
        tc filter add dev {nic} ingress protocol ip bpf direct-action object-pinned {_PINNED}""")
