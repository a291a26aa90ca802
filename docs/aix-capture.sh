#!/bin/sh
# Prints what an AIX host answers to nictune's queries. It changes nothing.
# As root: sh aix-capture.sh > capture.txt
LC_ALL=C PATH=$PATH:/usr/sbin:/usr/bin
export LC_ALL PATH

show() {
    printf '\n### %s\n' "$*"
    "$@" </dev/null 2>&1
    printf '### status %s\n' "$?"
}

for flag in -s -n -m; do show uname "$flag"; done
show oslevel -s
show env TZ=UTC0 who -b
show lsattr -El sys0 -a os_uuid
show lparstat -i
show lparstat -x
show bindprocessor -q
show smtctl
show lssrad -av
show lsdev -Cc processor
show lsattr -El "$(lsdev -Cc processor | awk '/Available/ { print $1; exit }')"
show mpstat -v
show mpstat -a
show mpstat -a 1 1
show vmstat -i
show ifconfig -a
show route -n get 127.0.0.1
show ps -m -p $$ -o THREAD
show lsdev -Cc adapter -S a -F name:type:description
for command in no schedo; do
    show "$command" -F -x
    show "$command" -a
done

adapters=$(lsdev -Cc adapter -S a -F name:type:description | awk -F: '/^ent[0-9]/ { print $1 }')
for adapter in $adapters; do
    show lscfg -vpl "$adapter"
    show entstat -d "$adapter"
done
for device in $adapters $(ifconfig -a | awk -F: '/^e[nt][0-9]/ { print $1 }'); do
    show lsattr -El "$device"
    show lsattr -Pl "$device"
    for attribute in $(lsattr -El "$device" | awk '{ print $1 }'); do
        show lsattr -Rl "$device" -a "$attribute"
    done
done
for level in $(vmstat -i | awk '$3 == "hardware" { print $2 }'); do show bindintcpu -q "$level"; done
