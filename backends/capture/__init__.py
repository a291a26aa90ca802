"""Captured hosts: a folder or an archive that answers in place of the host."""
