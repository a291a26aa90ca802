# shellcheck shell=bash
# SSH access to the lab's hosts, and finding out whether they answer.

# add_host ALIAS ADDRESS PUBLIC_HOST_KEY
add_host() {
    printf 'Host %s\n    HostName %s\n\n' "$1" "$2" >>"$RUN/ssh_config"
    trust_address "$2" "$3"
}

trust_address() { echo "$1 $(cut -d' ' -f1,2 "$2")" >>"$RUN/known_hosts"; }

# Plain options and no trailing comments, since asyncssh reads the file too.
write_access() {
    local n guest_key=$IMAGE/guest_key.pub
    install -m 600 "$IMAGE/id_ed25519" "$IMAGE/id_ed25519.pub" "$RUN"
    add_host guest 198.18.0.2 "$guest_key"
    add_host guest-oob 198.18.1.2 "$guest_key"
    add_host guest-igb 198.18.2.2 "$guest_key"
    trust_address 198.18.3.2 "$guest_key"
    trust_address 198.18.4.2 "$guest_key"
    for ((n = 1; n <= CLIENTS; n++)); do
        add_host "client$n" "$(client_address "$n")" "$IMAGE/client/host_key.pub"
    done
    cat >>"$RUN/ssh_config" <<END
Host *
    User root
    Port 22
    IdentityFile $RUN/id_ed25519
    IdentitiesOnly yes
    UserKnownHostsFile $RUN/known_hosts
END
}

hosts() { awk '$1 == "Host" && $2 != "*" { print $2 }' "$RUN/ssh_config"; }

# lab_ssh HOST COMMAND
lab_ssh() {
    timeout --foreground 60 ip netns exec "$NS" ssh -n -F "$RUN/ssh_config" \
        -o BatchMode=yes -o StrictHostKeyChecking=yes -o ConnectTimeout=20 "$@"
}

all_answer() {
    local host reply
    for host in $(hosts); do
        reply=$(lab_ssh "$host" true 2>&1) && continue
        say "$host does not answer: ${reply:-timed out}"
        return 1
    done
}

# Gives up at once on what no amount of waiting will mend.
check_progress() {
    local name
    for name in $(ended_processes); do
        show_log "$RUN/$name.log"
        die "$name ended while the lab was starting"
    done
    if grep -qs 'Kernel panic' "$RUN/console.log"; then die "the guest's kernel panicked"; fi
    if grep -qs 'rcu_preempt detected stalls' "$RUN/console.log"; then die "a CPU of the guest has stalled"; fi
}

# await HOST COMMAND DEADLINE
await() {
    local reply
    until reply=$(lab_ssh "$1" "$2" 2>&1); do
        check_progress
        ((SECONDS < $3)) || die "$1 was not ready within $TIMEOUT s: ${reply:-"'$2' failed"}"
        sleep 0.5
    done
}

await_hosts() {
    local host deadline=$((SECONDS + TIMEOUT))
    await guest 'systemctl is-system-running --wait || { systemctl --failed; false; }' "$deadline"
    await guest 'ping -q -c 1 -W 2 198.18.3.1' "$deadline" # the NIC without an alias
    for host in $(hosts); do
        await "$host" true "$deadline"
    done
}
