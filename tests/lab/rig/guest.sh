# shellcheck shell=bash
# The virtual machine.

readonly KERNEL_OPTIONS=(
    root=/dev/vda rw console=ttyS0 loglevel=4 net.ifnames=0
    # Timing checks misfire when this machine is busy.
    no_timer_check nowatchdog
    # These only cost time under emulation.
    mitigations=off audit=0 cryptomgr.notests fsck.mode=skip
)

guest_mac() { echo "52:54:00:18:00:0$1"; }

# add_nic N TAP[,OPTIONS] MODEL,OPTIONS: the guest's ethN.
add_nic() {
    QEMU+=(
        -netdev "tap,id=eth$1,script=no,downscript=no,ifname=$2"
        -device "$3,netdev=eth$1,mac=$(guest_mac "$1"),romfile="
    )
}

# shellcheck disable=SC2054  # the commas are QEMU's
start_guest() {
    QEMU=(
        qemu-system-x86_64 -name "$NS,debug-threads=on" -nodefaults -display none -vga none -serial stdio
        -monitor unix:/run/monitor,server,nowait # in QEMU's private /run
        -machine q35 -accel tcg,thread=multi -cpu Nehalem
        -smp 8,sockets=2,cores=2,threads=2 -m 2G
        -object memory-backend-ram,id=ram0,size=1G -numa node,nodeid=0,cpus=0-3,memdev=ram0
        -object memory-backend-ram,id=ram1,size=1G -numa node,nodeid=1,cpus=4-7,memdev=ram1
        -kernel /vmlinuz -initrd /initrd.img
        -append "${KERNEL_OPTIONS[*]}"
        -drive file=/run/image/disk.img,format=raw,if=none,id=disk,snapshot=on
        -device virtio-blk-pci,drive=disk,bus=pcie.0
        -device virtio-rng-pci,bus=pcie.0
        # A device takes its NUMA node from the expander bridge above it.
        -device pxb-pcie,id=node1,bus=pcie.0,bus_nr=128,numa_node=1
        -device pcie-root-port,id=node1-port,bus=node1,chassis=1
    )
    add_nic 0 ctl e1000e,bus=pcie.0
    add_nic 1 oob,queues=4 virtio-net-pci,bus=pcie.0,mq=on,vectors=10
    add_nic 2 igb igb,bus=node1-port
    add_nic 3 vmx vmxnet3,bus=pcie.0
    add_nic 4 spare0 e1000e,bus=pcie.0
    add_nic 5 spare1 e1000e,bus=pcie.0
    spawn qemu "$RUN/console.log" ip netns exec "$NS" unshare --mount \
        "$RIG/enter-tree" "$TREE" "$RUN/root" qemu "$IMAGE" "${QEMU[@]}"
}
