# shellcheck shell=bash
# The Debian 13 tree: the slow, downloaded half of the build. It supplies the
# guest's files, the clients' programs and QEMU (Debian 12's has no igb).

readonly SUITE=trixie
readonly KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg
PACKAGES=(
    linux-image-amd64 initramfs-tools kmod systemd-sysv udev dbus libpam-systemd
    openssh-server sudo ethtool iproute2 iputils-ping netbase procps util-linux
    perl-base irqbalance netperf iperf3 nftables numactl sysstat qemu-system-x86
)
# Applications, their benchmarks and the tools that keep settings. They are slow to install.
[[ -z ${LAB_FULL:-} ]] || PACKAGES+=(
    nginx-light wrk redis-server redis-tools postgresql tuned network-manager ansible-core
)
readonly PACKAGES

apt_get() {
    # The last two keep package scripts away from this machine's services.
    DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 NEEDRESTART_SUSPEND=1 \
        apt-get -qq -o DPkg::Lock::Timeout=120 "$@" >&2
}

missing_packages() {
    local pair
    for pair in mmdebstrap:mmdebstrap mke2fs:e2fsprogs ip:iproute2 \
        ssh:openssh-client unshare:util-linux mount:mount; do
        command -v "${pair%:*}" >/dev/null || echo "${pair#*:}"
    done
    # An older keyring lacks the keys that sign this suite.
    compgen -G "${KEYRING%/*}/debian-archive-$SUITE-*" >/dev/null ||
        echo debian-archive-keyring
}

install_tools() {
    local missing
    mapfile -t missing < <(missing_packages)
    ((${#missing[@]})) || return 0
    command -v apt-get >/dev/null || die "missing, and no apt-get to install them: ${missing[*]}"
    say "installing ${missing[*]}"
    apt_get update || say "apt-get update failed; trying the package lists at hand"
    apt_get install -y --no-install-recommends "${missing[@]}" ||
        die "apt-get could not install ${missing[*]}"
}

# Selecting by label skips the security archive and third-party sources.
debian_mirror() {
    # shellcheck disable=SC2016  # apt expands the field
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# Proxies and the like, without which the mirror may be out of reach.
apt_transport_options() {
    apt-config dump | grep -E '^Acquire::(https?::|Check-|Retries)' || true
}

# Everything that decides the tree's content is here, since this text is hashed.
# shellcheck disable=SC2016  # mmdebstrap gives its hooks the tree as $1
bootstrap() {
    local target=$1 mirror=$2 apt_options=$3
    # The initramfs gets the disk's drivers alone: it boots sooner, and the NICs
    # stay untouched until name-nics runs.
    unshare --mount mmdebstrap --mode=root --variant=apt --format=directory \
        --architectures=amd64 --components=main --keyring="$KEYRING" \
        --include="${PACKAGES[*]}" --aptopt="$apt_options" \
        --dpkgopt='path-exclude=/usr/share/doc/*' \
        --dpkgopt='path-exclude=/usr/share/locale/*' \
        --setup-hook='mkdir -p "$1/etc/initramfs-tools/conf.d" "$1/usr/share/initramfs-tools/modules.d"' \
        --setup-hook='printf "%s\n" MODULES=list RESUME=none >"$1/etc/initramfs-tools/conf.d/lab"' \
        --setup-hook='printf "%s\n" virtio_pci virtio_blk ext4 >"$1/usr/share/initramfs-tools/modules.d/lab"' \
        --customize-hook=': >"$1/etc/resolv.conf"; rm -f "$1"/etc/ssh/ssh_host_*' \
        "$SUITE" "$target" "$mirror"
    rm -f "$target/etc/apt/sources.list" "$target/etc/apt/apt.conf.d/99mmdebstrap"
}

tree_path() {
    echo "$CACHE/tree-$({ echo "$SUITE ${PACKAGES[*]}" && declare -f bootstrap; } | digest)"
}

build_tree() {
    local tree=$1 mirror
    [[ -n $(debian_mirror) ]] || apt_get update || true
    mirror=$(debian_mirror)
    [[ -n $mirror ]] || die "this machine's apt sources name no Debian mirror"
    say "building the Debian $SUITE tree (a few minutes)"
    apt_transport_options >"$SCRATCH/apt.conf"
    logged "$CACHE/build.log" bootstrap "$SCRATCH/tree" "$mirror" "$SCRATCH/apt.conf"
    mv "$SCRATCH/tree" "$tree"
}
