# The commit-confirm timer. Usage: sh guard FOLDER SECONDS
#
# One token file in FOLDER holds the state in its name. The console and this script both
# move it by rename, so exactly one of "confirmed" and "undoing" can win.
trap '' HUP PIPE INT TERM
cd "$1" && mv new pending || exit 1

confirmed() { [ -e confirmed ] || [ ! -e rescue ]; }

# Each step appends to "beat", which starts the wait afresh.
idle=0 seen=
while [ "$idle" -lt "$2" ]; do
    sleep 1
    confirmed && exit 0
    read -r beat < beat
    if [ "$beat" = "$seen" ]; then idle=$((idle + 1)); else idle=0 seen=$beat; fi
done

midstep=
until mv pending undoing || { mv applying undoing && midstep=yes; }; do
    confirmed && exit 0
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
