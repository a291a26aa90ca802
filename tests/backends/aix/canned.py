from types import SimpleNamespace

NOBODY = SimpleNamespace(simulated=False, ssh_addresses=None)  # a transport, as far as the parsers ask
