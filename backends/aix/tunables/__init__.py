"""Every AIX tunable. A new one is a new entry here."""

from ...tunable import Table
from .attributes import Attributes
from .facts import Facts
from .kernel import Kernel
from .levels import Levels
from .process import Processes

# In the order in which they are applied: chdev can change the levels, so it comes before them.
TUNABLES = Table((Facts(), Attributes(), Kernel(), Levels(), Processes()))
