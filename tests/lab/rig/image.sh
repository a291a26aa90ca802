# shellcheck shell=bash
# The image: the quick half of the build. A copy of the tree is configured and
# becomes the guest's disk; the keys and the clients' sshd settings lie beside it.

readonly PASSWORD=lab-secret-7Qx

# Units that would wake an idle guest, slow a login or take a test's port.
readonly MASKED_UNITS=(
    getty-static.service getty@.service serial-getty@.service user@.service
    e2scrub_reap.service systemd-networkd-wait-online.service
    systemd-network-generator.service systemd-pstore.service systemd-binfmt.service
    systemd-firstboot.service systemd-hwdb-update.service ldconfig.service
    systemd-journal-catalog-update.service sshd-keygen.service modprobe@drm.service
)

image_path() {
    local inputs
    inputs=$(
        echo "${1##*/}"
        declare -f guest_mac
        cd "$RIG"
        find image.sh overlay -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
    )
    echo "$CACHE/image-$(digest <<<"$inputs")"
}

make_keys() {
    local key
    for key in id_ed25519 guest_key client/host_key; do
        ssh-keygen -q -t ed25519 -N '' -C nictune-lab -f "$1/$key"
    done
}

configure_clients() {
    local image=$1
    cp "$image/id_ed25519.pub" "$image/client/authorized_keys"
    # sshd keeps the first value that it reads for a keyword.
    cat - "$RIG/overlay/etc/ssh/sshd_config" >"$image/client/sshd_config" <<END
AuthorizedKeysFile /run/image/authorized_keys
UsePAM no
PasswordAuthentication no
END
    sed -i 's|^HostKey .*|HostKey /run/image/host_key|' "$image/client/sshd_config"
}

configure_identity() {
    local root=$1 image=$2
    echo guest >"$root/etc/hostname"
    echo '127.0.0.1 localhost guest' >"$root/etc/hosts"
    md5sum <<<'nictune-lab guest' | cut -c1-32 >"$root/etc/machine-id"
    rm -f "$root/var/lib/dbus/machine-id"
    mv "$image/guest_key" "$root/etc/ssh/ssh_host_ed25519_key"
    cp "$image/guest_key.pub" "$root/etc/ssh/ssh_host_ed25519_key.pub"
    cp "$image/id_ed25519.pub" "$root/etc/ssh/authorized_keys"
}

configure_users() {
    local root=$1 user hash
    # SHA-512, because the default yescrypt is slow under emulation.
    # shellcheck disable=SC2016  # Perl's variables
    hash=$(chroot "$root" perl -e 'print crypt($ARGV[0], q($6$nictunelab))' "$PASSWORD")
    for user in sudoer trusted viewer; do
        chroot "$root" useradd --create-home --shell /bin/bash --password "$hash" "$user"
    done
    chmod 440 "$root/etc/sudoers.d/lab"
    sed -i -E '/pam_(motd|mail|selinux)\.so|envfile=/d' "$root/etc/pam.d/sshd"
}

configure_network() {
    local folder=$1/etc/systemd/network n
    for n in 0 1 2 3 4 5; do
        printf '[Match]\nPermanentMACAddress=%s\n\n[Link]\nName=eth%s\n' \
            "$(guest_mac "$n")" "$n" >"$folder/10-eth$n.link"
    done
    for n in 0 1 2 3; do
        cat >"$folder/10-eth$n.network" <<END
[Match]
Name=eth$n
PermanentMACAddress=$(guest_mac "$n")

[Network]
Address=198.18.$n.2/24
ConfigureWithoutCarrier=yes
LinkLocalAddressing=no
IPv6AcceptRA=no
LLDP=no
END
    done
}

configure_units() {
    local root=$1 timers
    mapfile -t timers < <(find "$root/usr/lib/systemd/system" -maxdepth 1 -name '*.timer' -printf '%f\n')
    chroot "$root" systemctl --root=/ disable irqbalance netperf iperf3 sysstat
    chroot "$root" systemctl --root=/ enable name-nics systemd-networkd ssh
    chroot "$root" systemctl --root=/ mask "${MASKED_UNITS[@]}" "${timers[@]}"
    chroot "$root" systemctl --root=/ set-default multi-user.target
    rm -f "$root/usr/lib/systemd/system-generators/systemd-ssh-generator" # fails without vsock
    rm -rf "$root/var/log/journal" # keeps the journal in memory
}

# Nothing that only the full lab has starts by itself. NetworkManager is left eth4.
configure_services() {
    local root=$1
    chroot "$root" systemctl --root=/ disable nginx redis-server postgresql tuned NetworkManager
    rm -rf "$root"/etc/postgresql/* "$root"/var/lib/postgresql/* # a test makes its own cluster
    printf '%s\n' '[main]' 'no-auto-default=*' '[keyfile]' \
        'unmanaged-devices=*,except:interface-name:eth4' >"$root/etc/NetworkManager/conf.d/lab.conf"
}

assemble() {
    local tree=$1 root=$SCRATCH/root image=$SCRATCH/image
    umask 022
    export LC_ALL=C
    mkdir -p "$image/client"
    cp -a "$tree" "$root"
    cp -r --no-preserve=mode "$RIG/overlay/." "$root"
    make_keys "$image"
    configure_clients "$image"
    configure_identity "$root" "$image"
    configure_users "$root"
    configure_network "$root"
    configure_units "$root"
    [[ -z ${LAB_FULL:-} ]] || configure_services "$root"
    mke2fs -q -t ext4 -O ^has_journal -E lazy_itable_init=0 -d "$root" "$image/disk.img" 2G
}

build_image() {
    say "making the guest's disk"
    logged "$CACHE/build.log" assemble "$1"
    mv "$SCRATCH/image" "$2"
}
