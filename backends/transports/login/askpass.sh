#!/bin/sh
# SSH_ASKPASS for a ProxyCommand. ssh takes a failure here for an empty password, and sends that. So unless
# nictune answers (0) or calls it safe not to (3), the proxy's whole process group ends before ssh can go on.
"$NICTUNE_PYTHON" -I -S "${0%.sh}.py" "$@"
status=$?
case $status in 0 | 3) exit $status ;; esac
kill -s KILL 0
