"""Every Linux tunable. A new one is a new entry here."""

from nictune.backends.tunables.table import TunableTable

from .affinity import Affinity
from .channels import Channels
from .coalescing import Coalescing
from .flags import PrivateFlags
from .interface import BondHash, Mtu, TransmitQueue
from .irqbalance import Bans, Service
from .napi import DEFER, FLUSH_TIMEOUT, THREADED
from .offloads import Offloads
from .port import LinkSettings, Pause, Rings, Slot
from .power import GOVERNOR, WAKE_LATENCY, IdleState
from .process import ProcessAffinity
from .rss import HashFields, Spread
from .steering import RFS, RPS, XPS
from .sysctl import Sysctls
from .threads import Threads
from .trace import DropTrace

# In the order in which they are applied: whatever can reset something else comes before it.
_IN_ORDER = (
    Service(),
    Channels(),
    PrivateFlags(),
    Mtu(),
    TransmitQueue(),
    Rings(),
    Offloads(),
    Coalescing(),
    Pause(),
    LinkSettings(),
    Slot(),
    BondHash(),
    Spread(),
    HashFields(),
    Sysctls(),
    FLUSH_TIMEOUT,
    DEFER,
    Bans(),
    Affinity(),
    THREADED,
    Threads(),
    RPS,
    RFS,
    XPS,
    ProcessAffinity(),
    GOVERNOR,
    WAKE_LATENCY,
    IdleState(),
    DropTrace(),
)
TUNABLES = TunableTable(_IN_ORDER)
