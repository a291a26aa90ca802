"""A .link file for systemd-udevd, and what the present .link and .network files set already."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from nictune.backends.site import Claim, Export, Keeping, LinkFile, Writer, remarks
from nictune.core.errors import HostError
from nictune.core.host.host import Host

from .common import by_port, coalescing_caveats, on_or_off, port_part, sections_in

_FOLDER = "/etc/systemd/network"
_OURS = "# The settings that nictune exported:"
_ENDS = {"": "", "-irq": "Irq", "-low": "Low", "-high": "High"}
# Each option comes with the release that brought it.
_OPTIONS = {
    "mtu": ("MTUBytes", 211),
    "txqueuelen": ("TransmitQueueLength", 248),
    **{f"ring/{way}": (f"{way.title()}BufferSize", 244) for way in ("rx", "tx")},
    **{f"ring/rx-{size}": (f"Rx{size.title()}BufferSize", 247) for size in ("mini", "jumbo")},
    **{f"channels/{name}": (f"{name.title()}Channels", 239) for name in ("combined", "rx", "tx")},
    **{f"pause/{way}": (f"{way.title()}FlowControl", 246) for way in ("rx", "tx")},
    "pause/autoneg": ("AutoNegotiationFlowControl", 246),
    "offload/rx": ("ReceiveChecksumOffload", 245),
    "offload/tx": ("TransmitChecksumOffload", 245),
    "offload/tso": ("TCPSegmentationOffload", 234),
    "offload/gso": ("GenericSegmentationOffload", 232),
    "offload/gro": ("GenericReceiveOffload", 232),
    "offload/lro": ("LargeReceiveOffload", 232),
    "offload/rx-gro-hw": ("GenericReceiveOffloadHardware", 250),
    "offload/rxvlan": ("ReceiveVLANCTAGHardwareAcceleration", 250),
    "offload/txvlan": ("TransmitVLANCTAGHardwareAcceleration", 250),
    "offload/rx-vlan-filter": ("ReceiveVLANCTAGFilter", 250),
    "offload/ntuple": ("NTupleFilter", 250),
    **{f"coalesce/adaptive-{way}": (f"UseAdaptive{way.title()}Coalesce", 250) for way in ("rx", "tx")},
    **{
        f"coalesce/{way}-{unit}{end}": (f"{way.title()}{native.format(word)}", 250)
        for way in ("rx", "tx")
        for unit, native in (("usecs", "Coalesce{}Sec"), ("frames", "MaxCoalesced{}Frames"))
        for end, word in _ENDS.items()
    },
}
_SCALES = {"": 1, "K": 1 << 10, "M": 1 << 20}
_MICROSECONDS = {"us": 1, "usec": 1, "µs": 1, "ms": 1000, "msec": 1000, "": 10**6, "s": 10**6}


def _device_path(keeping: Keeping, name: str) -> str:
    """It is empty unless it tells the port from all others."""
    bus = keeping.host.nic(name).bus or ""
    if sum(nic.bus == bus for nic in keeping.host.nics) > 1:
        return ""
    if known := keeping.site.links.get(name):
        return known.device_path
    return f"pci-{bus}" if re.fullmatch(r"[0-9a-f]+(:[0-9a-f]{2}){2}\.[0-7]", bus) else ""


def _holds(keeping: Keeping, key: str) -> bool:
    nic, part = port_part(keeping.host, key)
    if part not in _OPTIONS or keeping.site.versions.get("systemd", (999,)) < (_OPTIONS[part][1],):
        return False
    means_unset = part.startswith(("channels/", "ring/")) and keeping.values[key] == "0"
    return bool(_device_path(keeping, nic)) and not means_unset


def render(keeping: Keeping) -> str:
    """udev applies only the first file that matches, so this one repeats the one in force, names and all."""
    ((nic, values),) = by_port(keeping).items()
    present = keeping.site.links.get(nic) or LinkFile("", text=f"[Link]\nName={nic}")
    if present.text is None:
        cause = (
            f"{present.file} names {nic}, and cannot be read. A file without its lines could rename the NIC."
        )
        raise HostError(cause, "Connect as root.")
    is_ours = _OURS in present.text
    head = remarks(
        f"Save as {present.file if is_ours else _path(nic, present.file)}. It takes hold at the next boot.",
        *(
            [f"It takes the place of {present.file} for {nic}, and repeats it."]
            if present.file and not is_ours
            else []
        ),
        *coalescing_caveats(keeping),
    )
    repeated = [
        line for line in _without_ours(present.text).splitlines() if line.strip()[:1] not in ("", "#", ";")
    ]
    match = ["[Match]", "Path=", f"Path={_device_path(keeping, nic)}"]
    options = (line for part, value in values.items() for line in _lines(part, value))
    return head + "\n".join([*repeated, "", _OURS, *match, "", "[Link]", *options, ""]) + keeping.record


def _without_ours(text: str) -> str:
    return re.sub(rf"(?s){_OURS}.*?(?=\n#nictune |\Z)", "", text)


def _path(nic: str, present: str) -> str:
    name = f"00-nictune-{re.sub(r'[^A-Za-z0-9_.-]', '_', nic)}.link"
    return f"{_FOLDER}/{name[1:] if present and PurePosixPath(present).name < name else name}"


def _lines(part: str, value: str) -> list[str]:
    """A bare time would mean seconds."""
    text = f"{value}us" if "usecs" in part else {"on": "yes", "off": "no"}.get(value, value)
    names = [_OPTIONS[part][0], *(["TCP6SegmentationOffload"] if part == "offload/tso" else [])]
    return [f"{name}={text}" for name in names]


def claims(host: Host, nic: str, file: str, text: str) -> Iterator[Claim]:
    """networkd applies a .network file after udev, so no .link file can take its place."""
    writer = Writer(f"systemd-udevd's {file}", "at boot and when the driver is reloaded", "link")
    if file.endswith(".network"):
        writer = Writer(f"systemd-networkd's {file}", "whenever it configures the link")
    given = sections_in(text).get("Link", {})
    for part, (option, _) in _OPTIONS.items():
        if value := given.get(option):
            yield Claim(writer, f"{nic}/{part}", _read(host, f"{nic}/{part}", value))


def _read(host: Host, key: str, text: str) -> str:
    if host.value(key) in ("on", "off"):
        return on_or_off(text)
    if text == "max":
        return str(getattr(getattr(host.settings.get(key), "legal", None), "high", ""))
    units, found = _MICROSECONDS if "usecs" in key else _SCALES, re.fullmatch(r"([0-9]{1,12}) *(\w*)", text)
    return str(int(found[1]) * units[found[2]]) if found and found[2] in units else text


LINK = Export(
    "systemd .link file",
    "One NIC's settings for udev. The NIC keeps its name.",
    "00-nictune-{nic}.link",
    render,
    installed_as=(f"{_FOLDER}/*nictune*.link",),
    holds=_holds,
    per_nic=True,
)
