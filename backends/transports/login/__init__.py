"""Logging in as ssh would: OpenSSH reads the configuration, and asyncssh connects."""
