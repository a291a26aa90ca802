#!/usr/bin/ksh
# Stand-ins for AIX's own commands, linked under each name. They share no code with the simulator.
#
# ent0 is virtual and carries the connection. ent1 is an EN0S. ent2 and ent3 are an EtherChannel, ent4, and
# answer only through it. ent5 is not in use, unless the file `sea` makes ent6 a SEA over it, or the file
# `en5` gives it an interface.
# The file `shared` makes the partition an idle one with shared processors, and gives ent0 a level.
# Bind IDs 0-15 are logical CPUs 0-3, 8-11, 16-19 and 24-27.
#
# /var/aix holds: running/ and saved/ values, specs/ (flag, then legal values), bound/ levels and processes.
cd /var/aix || exit
tool=${0##*/}
print -r -- "$tool $*" >> log
typeset -li ms=$(($(printf '%(%s)T') % 100000 * 1000 + 10#$(printf '%(%3N)T')))
[[ -f garbled/$tool ]] && { print -r -- "$(<garbled/$tool)"; exit; }

fail() { print -u2 -r -- "$*"; exit 1; }
usage() { print -r -- "$tool $*" >> not-posix; fail "Usage: $tool"; }
need_root() { [[ -O /var/aix || -n $SUDO_USER ]] || fail "$tool: ${1:-Permission denied}"; }
in_use() { [[ $1 == ent[0-4] || -f sea && $1 == ent[56] || -f en5 && $1 == ent5 ]]; }

# legal KEY VALUE
legal() {
    read -r flag range < "specs/$1"
    [[ $flag == False ]] && return 1
    [[ $2 == NULL && $1 == en?/rfc1323 ]] && return
    [[ $range == *...* ]] || { [[ " $range " == *" $2 "* ]]; return; }
    high=${range#*...}
    [[ $2 == ?(-)+([0-9]) ]] && (($2 >= ${range%...*} && $2 <= ${high%% *}))
}

# As on AIX, an adapter gets other levels each time that it is configured.
first_level() { print $((30000 + 1000 * ${1#ent} + 100 * $(<"configured/$1"))); }
queue_levels() {
    typeset n=$(<"running/$1/queues_rx") first=$(first_level "$1")
    [[ $1 == ent3 ]] && ((n += $(<running/ent3/queues_tx)))
    while ((n-- > 0)); do print $((++first)); done
}
all_levels() { for adapter in ent1 ent2 ent3 ent5; do queue_levels $adapter; done; }

report() {
    typeset -li lost=0
    [[ $1 == ent0 && -f shared ]] && ((lost = ms / 8))
    print -- "-------------------------------------------------------------"
    print "ETHERNET STATISTICS ($1) :\nDevice Type: $2\n"
    printf '%-46s%s\n' 'Transmit Statistics:' 'Receive Statistics:' "Packets: $((ms * 3))" "Packets: $((ms * 6))" \
        "Bytes: $((ms * 300))" "Bytes: $((ms * 600))" 'Packets Dropped: 0' "Packets Dropped: $lost" \
        'No Carrier Sense: 0' 'CRC Errors: 0' 'S/W Transmit Queue Overflow: 0' "No Resource Errors: $lost"
    print '\nGeneral Statistics:\n-------------------\nNo mbuf Errors: 0'
    [[ $1 == ent0 ]] && print 'Hypervisor Send Failures: 0\n  Receiver Failures: 0\nHypervisor Receive Failures: 0'
    [[ $1 == ent4 && $(<hashing) == default ]] && print 'Hash mode: Destination IP address'
    [[ $1 == ent4 && $(<hashing) == src_dst_port ]] && print 'Hash mode: Source and destination TCP/UDP ports'
    [[ $1 == ent[046] ]] && return
    print 'Physical Port Speed: 10Gbps Full Duplex\nAssigned Interrupt Source Numbers: '
    [[ $1 == ent5 ]] || print "\t$(first_level $1)\tMGT"
    typeset n=0 tx=$(<running/$1/queues_tx)
    for level in $(queue_levels $1); do
        case $1 in
        ent5) print "\tBus interrupt level $n : $level" ;;
        ent3) ((n < tx)) && print "\t$level\tNIC TX" || print "\t$level\tNIC RX" ;;
        *) ((n < tx)) && print "\t$level\tNIC TX,RX" || print "\t$level\tNIC RX" ;;
        esac
        ((n++))
    done
    for ((n = 0; n < $(<running/$1/queues_rx); n++)); do
        print "Receive Q$n Statistics:\n\tReceive Q Packets: $((ms * 2))"
    done
}

do_entstat() {
    [[ $1 == -d ]] || usage "$@"
    need_root "0909-002 Unable to open device $2, errno = 13"
    case $2 in
    ent0) report ent0 'Virtual I/O Ethernet Adapter (l-lan)' ;;
    ent[15]) report $2 'PCIe2 4-Port Adapter (10GbE SFP+)' ;;
    ent4) report ent4 EtherChannel; report ent2 PCIe2; report ent3 PCIe3 ;;
    ent6) report ent6 'Shared Ethernet Adapter'; report ent5 PCIe2 ;;
    *) fail "entstat: 0909-003 Unable to connect to device $2, errno = 19" ;;
    esac
}

do_bindintcpu() {
    need_root
    typeset level=$1 cpu
    [[ $1 == -[qu] ]] && level=$2
    [[ " $(print $(all_levels)) " == *" $level "* ]] || fail "bindintcpu: invalid interrupt level $level"
    if [[ $1 == -q ]]; then
        [[ -f bound/$level ]] && print "Interrupt level $level is bound to cpu(s): $(<bound/$level)" && return
        print "Interrupt level $level is unbound"
        return
    fi
    [[ -f bound/$level && " $(<bound/$level) " == *' 0 '* ]] && fail "bindintcpu: level $level is bound to CPU 0"
    [[ $1 == -u ]] && { rm -f bound/$level; return; }
    shift
    for cpu; do [[ $cpu == +([0-9]) ]] && ((cpu < 16)) || fail "bindintcpu: invalid cpu $cpu"; done
    print "$*" > bound/$level
}

do_bindprocessor() {
    case $* in
    -q) print "The available processors are:  $(print {0..15})" ;;
    '-u 4242') rm -f bound/appd ;;
    '4242 '@([0-9]|1[0-5])) print $2 > bound/appd ;;
    *) fail "1730-002: Process $1 does not match an existing process" ;;
    esac
}

do_ps() {
    typeset cpu=-
    [[ -f bound/appd ]] && cpu=$(<bound/appd)
    case $* in
    '-A -o pid= -o comm=') print '       1 init\n    4242 appd' ;;
    '-A -o pid= -o ppid=') exec /opt/real/ps "$@" ;;
    '-p 4242 -o ruser= -o comm=') print '    root appd' ;;
    '-m -p 4242 -o THREAD')
        print '    USER   PID  PPID     TID ST  CP PRI SC    WCHAN        F     TT BND COMMAND'
        print "    root  4242     1       - A    0  60  2        *   200001      -   $cpu appd -d"
        for tid in 70001 70003; do print "       -     -     -   $tid S    0  60  1        -   410400      -   $cpu -"; done
        ;;
    *'-p '*) exit 1 ;;
    *) usage "$@" ;;
    esac
}

do_lsattr() {
    typeset view= device name= format= file
    while getopts :DEPRl:a:F: option; do
        case $option in
        D) view=defaults ;; E) view=saved ;; P) view=running ;; R) view=specs ;;
        l) device=$OPTARG ;; a) name=$OPTARG ;; F) format=$OPTARG ;;
        *) usage "$@" ;;
        esac
    done
    [[ $view == running && -f no-lsattr-P ]] && fail 'lsattr: illegal option -- P'
    [[ -e specs/$device/$name ]] || fail "lsattr: 0514-528 The \"$name\" attribute does not exist"
    if [[ $view == specs ]]; then
        read -r flag range < specs/$device/$name
        [[ $range == *...* ]] && print -r -- "$range" || printf '%s\n' $range
    elif [[ $format == value ]]; then
        print -r -- "$(<$view/$device/$name)"
    else
        for file in specs/$device/${name:-*}; do
            read -r flag range < $file
            printf '%-15s %-13s %-30s %s\n' ${file##*/} "$(<$view/${file#specs/})" "About ${file##*/}" $flag
        done
        [[ $device == ent5 && -z $name ]] || return 0
        for level in $(queue_levels ent5); do
            printf '%-15s %-13s %-30s %s\n' busintr$((level % 10)) $level 'Bus interrupt level' False
        done
    fi
}

do_chdev() {
    need_root
    typeset device how= pair file
    typeset -a pairs
    while getopts :l:a:PU option; do
        case $option in l) device=$OPTARG ;; a) pairs+=("$OPTARG") ;; [PU]) how=$option ;; *) usage "$@" ;; esac
    done
    for pair in "${pairs[@]}"; do
        [[ -f specs/$device/${pair%%=*} ]] && legal "$device/${pair%%=*}" "${pair#*=}" ||
            fail "0514-018 The values specified for the following attributes are not valid: ${pair%%=*}"
        if in_use $device && [[ $how != P && $how$flag != UTrue+ ]] || [[ -f busy && $how != P ]]; then
            fail 'Method error (/usr/lib/methods/chgent):' \
                '0514-062 Cannot perform the requested function because the specified device is busy.'
        fi
    done
    if [[ -f slow ]]; then
        print > halfway
        while [[ -f slow ]]; do sleep 0.05; done
        for signal in HUP INT TERM; do kill -s $signal $$; done
        print 'still working'
    fi
    for pair in "${pairs[@]/%=NULL/=}"; do print -r -- "${pair#*=}" > saved/$device/${pair%%=*}; done
    for file in specs/$device/*; do
        [[ -z $how || ($how == U && $(<$file) == True+*) ]] || continue
        print -r -- "$(<saved/${file#specs/})" > running/${file#specs/}
    done
    [[ $device == ent* && -z $how ]] && print $(($(<configured/$device) + 1)) > configured/$device
    print "$device changed"
}

# As may be so on AIX, lsattr -P does not follow this command. Only entstat does.
do_ethchan_config() {
    need_root
    [[ $1\ $2\ $3 == '-c ent4 hash_mode' ]] || usage "$@"
    legal ent4/hash_mode "$4" || fail "ethchan_config: $4 is not valid"
    print -r -- "$4" > saved/ent4/hash_mode
    print -r -- "$4" > hashing
}

do_netstat() {
    [[ $* == -s ]] || usage "$@"
    print "tcp:\n\t$ms packets sent\n\t\t0 data packets (0 bytes) retransmitted"
    print "\t\t0 discarded due to listener's queue full\n\t1 connection accept"
    print "udp:\n\t0 socket buffer overflows\n\t$ms delivered"
    print "ip:\n\t$ms total packets received\n\t0 ipintrq overflows"
}

# A tunable's spec is its type, with ! if it is restricted, and then its range.
tunable_rows() {
    for file in specs/$tool/*; do
        read -r flag range < $file
        [[ $flag == ?$1 ]] || continue
        print "${file##*/},$(<running/${file#specs/}),0,$(<saved/${file#specs/}),${range/.../,},numeric,${flag%!},"
    done
}

do_no() {
    case $* in
    '-F -x') tunable_rows ''; print '##Restricted tunables'; tunable_rows '!'; return ;;
    -a) for file in running/$tool/*; do printf '%26s = %s\n' ${file##*/} "$(<$file)"; done; return ;;
    '-h '*) print "Help for tunable $2:\nPurpose:\nSpecifies $2.\nValues:\n Range: 0 - 1\n Type: Dynamic"; return ;;
    ?(-[pr]\ )'-o '+(\w)=*) ;;
    *) usage "$@" ;;
    esac
    need_root
    typeset when=${1#-o} pair=${@: -1}
    typeset name=${pair%%=*} value=${pair#*=}
    legal $tool/$name "$value" || fail "$tool: 1485-110 Invalid value $value for tunable $name"
    [[ $flag == R && $when != -r ]] && { print "Changing $name at run time is not supported"; return 0; }
    if [[ $flag == *! && -n $when ]]; then
        print -n "Modification to restricted tunable $name, confirmation required yes/no "
        read -r answer
        [[ $answer == yes ]] || exit 1
    fi
    [[ -f deaf && $name == $(<deaf) ]] && return
    [[ -n $when ]] && print -- $value > saved/$tool/$name
    [[ $when == -r ]] || print -- $value > running/$tool/$name
    print "Setting $name to $value"
}
do_schedo() { need_root; do_no "$@"; }

do_mpstat() {
    case $* in
    -v)
        print 'vcpu    lcpu    us      sy'
        for core in 0 8 16 24; do
            print "$core               1.00    1.00"
            for cpu in {0..3}; do print "        $((core + cpu))       0.25    0.25"; done
        done
        return ;;
    '-a 1 1') sleep 1; typeset system=30 ;;
    -a) typeset system=1 ;;
    *) usage "$@" ;;
    esac
    if [[ -f shared ]]; then
        print '\nSystem configuration: lcpu=16 ent=0.5 mode=Uncapped\n\ncpu dev us sy wa id pc %ec'
        # A folded core is left out of an interval.
        for cpu in {0..3} {8..11} {16..19} {24..27}; do
            [[ $* == -a || $cpu -lt 24 ]] && print "  $cpu $((ms * 2)) 38.0 51.0 0.0 11.0 0.0$((cpu == 0 ? 2 : 0)) 0.1"
        done
        print "U - - - 0.0 96.0 0.48 96.0\nALL $((ms * 32)) 1.0 2.0 0.0 97.0 0.02 4.0"
        return
    fi
    print '\nSystem configuration: lcpu=16 mode=Capped\n\ncpu    min    dev   soft    us    sy    wa    id'
    for cpu in {0..3} {8..11} {16..19} {24..27}; do print "  $cpu 0 $((ms * 2)) 0 $cpu.0 $system.0 0.0 0.0"; done
    print "ALL 0 $((ms * 32)) 0 1.0 1.0 0.0 98.0"
}

do_smtctl() {
    need_root
    for cpu in {0..15}; do print "Bind processor $cpu is bound with proc$((cpu / 4 * 8))"; done
}

do_ifconfig() {
    [[ $* == -a ]] || usage "$@"
    printf '%s: flags=1e084863,480<UP,BROADCAST,RUNNING>\n        inet %s netmask 0xffffff00\n' \
        en0 127.0.0.1 en1 198.18.1.2 en4 198.18.4.2 $([[ -f en5 ]] && print en5 198.18.5.2)
}

do_sudo() {
    [[ $1 == -n ]] && fail 'sudo: a password is required'
    print -n -u2 -- "$4"
    read -r password
    [[ $password == secret ]] || fail 'Sorry, try again.'
    shift 4
    export SUDO_USER=guest
    exec "$@"
}

do_netserver() { exec /opt/real/sleep 600; }
do_netperf() {
    [[ $* == *'-l -1'* ]] && return
    trap 'print "500.00,$SECONDS,40,60,90,1000,1000"; exit' ALRM
    while :; do sleep 0.5; printf '500.00,Trans/s,0.500,%(%s.%3N)T\n'; done
}

case $tool\ $* in
'uname -s') print AIX ;;
'uname -n') print standin ;;
'uname -m') print 00F600004C00 ;;
'uname -rv') print 2 7 ;;
'oslevel -s') while [[ -f slow-oslevel ]]; do sleep 0.05; done; print 7200-05-03-2148 ;;
'who -b') print "   .        system boot Mar 04 10:$(<boots)" ;;
'route -n get '*) print "   route to: $3\n  interface: en0" ;;
'lparstat -i') print 'Type                                       : Shared-SMT-4\nMode   : Uncapped' ;;
'lparstat -x') print 'LPAR Speculative Execution Mode      : 1' ;;
'lssrad -av') print 'REF1   SRAD        MEM      CPU\n0\n          0   15000.00      0-3 8-11\n          1   15000.00      16-19\n                            24-27' ;;
'lsdev -Cc processor') printf 'proc%s Available 00-00 Processor\n' 0 8 16 24 ;;
'lsdev -Cc adapter -S a -F name:type:description')
    printf '%s:ethernet:Ethernet Adapter\n' ent{0..5} fcs0
    [[ ! -f sea ]] || print 'ent6:sea:Shared Ethernet Adapter' ;;
'lscfg -vpl ent'[46]) ;;
'lscfg -vpl '*)
    slot=${2#ent}
    [[ -f slots/$2 ]] && slot=$(<slots/$2)
    print "  $2             U78CB.001.TEST001-P1-C$slot-T1  Ethernet Adapter" ;;
'vmstat -i')
    print 'priority level    type   count module(handler)'
    [[ -f shared ]] && print "    3   655362   hardware $ms /usr/lib/drivers/vioentdd(4510710.16)"
    for level in $(all_levels); do print "    3   $level   hardware $ms /usr/lib/drivers/pci/shientdd(47bf4f0.16)"; done ;;
*) [[ $(whence -t do_$tool) == function ]] || usage "$@"; do_$tool "$@" ;;
esac
