from types import SimpleNamespace

NOBODY = SimpleNamespace(simulated=False, logins=())  # a transport, as far as the parsers ask
