"""Every AIX tunable. A new one is a new entry here."""

from nictune.backends.tunables.table import TunableTable

from .attributes import Attributes
from .facts import Facts
from .kernel import Kernel
from .levels import Levels
from .process import Processes

# In the order in which they are applied: chdev can change the levels, so it comes before them.
TUNABLES = TunableTable((Facts(), Attributes(), Kernel(), Levels(), Processes()))
