"""asyncssh, imported without the warnings that its DSA support prints."""

import warnings

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", message=".*DSA is deprecated")
    import asyncssh
    from asyncssh.encryption import get_encryption_algs
    from asyncssh.kex import get_kex_algs
    from asyncssh.mac import get_mac_algs
    from asyncssh.public_key import get_certificate_algs, get_public_key_algs

__all__ = ["CIPHERS", "HOST_KEYS", "KEY_EXCHANGES", "MACS", "SIGNATURES", "asyncssh"]

CIPHERS = [name.decode() for name in get_encryption_algs()]
KEY_EXCHANGES = [name.decode() for name in get_kex_algs()]
MACS = [name.decode() for name in get_mac_algs()]
SIGNATURES = [name.decode() for name in get_public_key_algs()]
HOST_KEYS = [name.decode() for name in get_certificate_algs() + get_public_key_algs()]
