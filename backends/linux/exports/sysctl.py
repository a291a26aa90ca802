"""A file for sysctl.d, and what the files there set already."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from nictune.backends.linux.tunables.sysctl import usual_spelling
from nictune.backends.site import Claim, Export, Keeping, Writer, remarks

from .common import sysctls

_NAME = "zz-nictune.conf"  # it sorts after 99-sysctl.conf and local.conf, and the last file wins
_PATH, _LAST = f"/etc/sysctl.d/{_NAME}", "/etc/sysctl.conf"
# A file hides those of its name in the later folders.
FILES = (*(f"{top}/sysctl.d/*.conf" for top in ("/etc", "/run", "/usr/local/lib", "/usr/lib")), _LAST)
_MODULES = {"net.netfilter.nf_conntrack": "nf_conntrack", "net.nf_conntrack": "nf_conntrack"}
_MODULES |= {"net.bridge.": "br_netfilter", "net.ipv4.vs.": "ip_vs"}


def render(keeping: Keeping) -> str:
    values = sysctls(keeping)
    head = remarks(f"Save as {_PATH}. To use it at once: sysctl -p {_PATH}", *module_caveats(values))
    return head + "".join(f"{name} = {value}\n" for name, value in values.items()) + keeping.record


def module_caveats(values: Mapping[str, str]) -> list[str]:
    needed = {module for start, module in _MODULES.items() for name in values if name.startswith(start)}
    line = "Some need their module at boot, so also run: echo {0} > /etc/modules-load.d/{0}.conf"
    return [line.format(module) for module in sorted(needed)]


def claims(files: Mapping[str, str | None]) -> Iterator[Claim]:
    by_name = {PurePosixPath(path).name: path for path in reversed(list(files)) if path != _LAST}
    found: dict[str, Claim] = {}
    for path in (*(by_name[name] for name in sorted(by_name)), _LAST):
        gives_way = path != _LAST and PurePosixPath(path).name <= _NAME
        writer = Writer(path, "at boot and when the sysctls are reloaded", "sysctl" if gives_way else "")
        for name, value in re.findall(r"(?m)^[ \t]*-?/?(net[./][^\s=]+)[ \t]*=(.*)", files.get(path) or ""):
            key = f"sysctl/{usual_spelling(name)}"
            found[key] = Claim(writer, key, " ".join(value.split()))
    # A name that is given in full is exempt from the patterns.
    named = [key for key in found if "*" not in key]
    return (
        Claim(each.writer, key, each.value, tuple(named) if "*" in key else ()) for key, each in found.items()
    )


SYSCTL = Export(
    "sysctl.d file",
    "Holds only sysctls.",
    _NAME,
    render,
    installed_as=("/etc/sysctl.d/*nictune*.conf",),
    holds=lambda keeping, key: key.startswith("sysctl/net."),
)
