# The commit-confirm timer. Usage: sh guard FOLDER SECONDS
#
# One token file in FOLDER holds the state in its name. The console and this script both
# move it by rename, so exactly one of "confirmed" and "undoing" can win.
trap '' HUP PIPE INT TERM
cd "$1" && mv new pending || exit 1

confirmed() { [ -e confirmed ] || [ ! -e rescue ]; }

# Each step and each heartbeat appends to "beat", which starts the wait afresh.
idle=0 seen=
while [ "$idle" -lt "$2" ] && [ ! -e expired ]; do
    sleep 1
    confirmed && exit 0
    read -r beat < beat
    if [ "$beat" = "$seen" ]; then idle=$((idle + 1)); else idle=0 seen=$beat; fi
done

midstep= tries=0
until mv pending undoing || mv expired undoing || { mv applying undoing && midstep=yes; }; do
    confirmed && exit 0
    tries=$((tries + 1))
    [ "$tries" -lt 60 ] || exit 1
    sleep 1
done
sh ./rescue > log 2>&1
status=$?

# A step that was still running may land after the rescue, so wait for it and rescue again.
if [ "$midstep" ]; then
    waited=0
    until [ -e step-ended ] || [ "$waited" -ge 60 ]; do sleep 1; waited=$((waited + 1)); done
    sh ./rescue > log 2>&1
    status=$?
fi
if [ "$status" = 0 ]; then mv undoing undone; else mv undoing undo-failed; fi
