"""Every format in which a Linux host's settings can be kept. A new one is a file here, and an entry."""

from nictune.backends.linux.script import INSTALLED_AS, boot_script
from nictune.backends.site import script_export

from .ansible import ANSIBLE
from .link import LINK
from .networkmanager import NETWORKMANAGER
from .sysctl import SYSCTL
from .tuned import TUNED
from .unit import UNIT

EXPORTS = {
    "script": script_export(boot_script, INSTALLED_AS),
    "systemd": UNIT,
    "tuned": TUNED,
    "networkmanager": NETWORKMANAGER,
    "link": LINK,
    "sysctl": SYSCTL,
    "ansible": ANSIBLE,
}
# At a boot, each of these can overwrite those before it.
BOOT_ORDER = (LINK, TUNED, SYSCTL, EXPORTS["script"])
