# shellcheck shell=bash
# A capacity of its own for each CPU of the guest's node 1, so that placement has an effect there.

readonly CAPPED_CPUS=(4 5 6 7)
readonly CAP_PERIOD=10000 CAP_QUOTA=1500 # microseconds

# Makes the lab's cgroup, if the machine lets it. Commands under "run" have another /sys, so they
# reach the cgroup through a mount.
make_cgroup() {
    local top own
    top=$(findmnt -nft cgroup -O cpu -o TARGET) || return 0
    own=$(sed -nE 's/^[0-9]+:([^:]*,)?cpu(,[^:]*)?:(.*)/\3/p' /proc/self/cgroup)
    local cgroup=$top${own%/}/$NS
    mkdir -p "$cgroup" 2>/dev/null || return 0
    echo "$cgroup" >"$RUN/cgroup-path"
    echo $((1024 * ${#CAPPED_CPUS[@]})) >"$cgroup/cpu.shares" # as much as its threads had before
    mkdir "$RUN/cgroup"
    mount --bind "$cgroup" "$RUN/cgroup" || true
}

# The guest must have ended.
remove_cgroup() {
    [[ -s $RUN/cgroup-path ]] || return 0
    local cgroup
    cgroup=$(<"$RUN/cgroup-path")
    umount "$RUN/cgroup" 2>/dev/null || true
    [[ ! -d $cgroup ]] || find "$cgroup" -depth -type d -delete
}

# set_quota MICROSECONDS, where -1 is no limit.
set_quota() {
    [[ -e $RUN/cgroup/cpu.cfs_quota_us ]] ||
        die "the CPUs cannot be capped: this machine has no cgroup v1 cpu controller in which to make a cgroup"
    local qemu cpu thread
    qemu=$(recorded_pid "$RUN/pids/qemu")
    for cpu in "${CAPPED_CPUS[@]}"; do
        thread=$(grep -lx "CPU $cpu/TCG" /proc/"$qemu"/task/*/comm) || die "QEMU has no thread for CPU $cpu"
        mkdir -p "$RUN/cgroup/cpu$cpu"
        echo "$CAP_PERIOD" >"$RUN/cgroup/cpu$cpu/cpu.cfs_period_us"
        echo "$1" >"$RUN/cgroup/cpu$cpu/cpu.cfs_quota_us"
        basename "${thread%/comm}" >"$RUN/cgroup/cpu$cpu/tasks"
    done
}

cmd_cap() {
    standing || die "no lab is standing; 'lab up' starts one"
    set_quota "$CAP_QUOTA"
}

cmd_uncap() {
    standing || die "no lab is standing; 'lab up' starts one"
    set_quota -1
}
