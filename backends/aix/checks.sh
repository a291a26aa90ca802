location_of() {
    lscfg -vpl "$1" 2>/dev/null | awk -v name="$1" '$1 == name { print $2; exit }'
}

# expect_adapter NAME LOCATION: devices are numbered as they are found, so a name can pass to another card.
expect_adapter() {
    [ "$(location_of "$1")" != "$2" ] || return 0
    for other in $(lsdev -Cc adapter -S a -F name:type:description | awk -F: '/^ent/ { print $1 }'); do
        [ "$(location_of "$other")" = "$2" ] || continue
        printf 'nictune: refused, and nothing was changed: it is for %s at %s, but here that is %s\n' \
            "$1" "$2" "$other" >&2
        exit 1
    done
}

# other_topology WHY: the bindings are skipped.
other_topology() {
    [ "$skip_cpus" ] || printf 'nictune: refused to place anything on CPUs: %s\n' "$1" >&2
    skip_cpus=yes status=1
}

# expect_core CPU...: these, and no others, are the threads of one core, if smtctl tells.
expect_core() {
    threads=$(smtctl 2>/dev/null | awk -v first="$1" '
        /Bind processor [0-9]+ is bound with/ { core[$3] = $7; count++ }
        END {
            for (cpu = 0; cpu < count; cpu++) if (core[cpu] == core[first]) printf " %d", cpu
            exit !count
        }') || return 0
    [ "$threads" = " $*" ] || other_topology "the core of CPU $1 had CPUs $*, but here it has${threads:- none}"
}

# expect_domain DOMAIN CPU, if lssrad tells. It has logical IDs, which pair with bind IDs in order.
expect_domain() {
    domain=$(lssrad -av 2>/dev/null | awk -v wanted="$2" '
        /^[ \t]/ {
            start = 1
            if ($2 ~ /\./) { domain = $1; start = 3 }
            for (i = start; i <= NF; i++) {
                ends = split($i, span, "-")
                for (cpu = span[1] + 0; cpu <= span[ends] + 0; cpu++) of[cpu] = domain
                if (cpu > limit) limit = cpu
            }
        }
        END { for (cpu = 0; cpu < limit; cpu++) if ((cpu in of) && rank++ == wanted) print of[cpu] }')
    [ "${domain:-$1}" = "$1" ] || other_topology "CPU $2 was in domain $1, but here it is in domain $domain"
}
