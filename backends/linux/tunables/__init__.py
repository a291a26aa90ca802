"""Every Linux tunable. A new one is a new entry here."""

from ...tunable import Table, Tunable
from .affinity import Affinity
from .channels import Channels
from .coalescing import Coalescing
from .interface import BondHash, Mtu
from .irqbalance import Bans, Service
from .offloads import Offloads
from .pcie import Slot
from .port import Link, Pause, Rings
from .process import Binding
from .rss import HashFields, Spread
from .steering import RFS, RPS, XPS
from .sysctl import Sysctls

# In the order in which they are applied: whatever can reset something else comes before it.
_IN_ORDER: tuple[Tunable, ...] = (
    Service(),
    Channels(),
    Mtu(),
    Rings(),
    Offloads(),
    Coalescing(),
    Pause(),
    Link(),
    Slot(),
    BondHash(),
    Spread(),
    HashFields(),
    Sysctls(),
    Bans(),
    Affinity(),
    RPS,
    RFS,
    XPS,
    Binding(),
)
TUNABLES = Table(_IN_ORDER)
