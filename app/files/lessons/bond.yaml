version: 1
title: Flows on a bond
ports: [eth0, eth1]
nic: bond0
intro: >-
  eth0 and eth1 form bond0, and serve three proxies behind one router. Hashes decide every flow's way: the
  switch's picks the member that receives it, the card's picks the queue, and the bond's the member that sends.
steps:
  - title: Hash on MAC addresses
    watch: &members
      second: {label: sent by eth1, of: tx, port: eth1}
      first: {label: sent by eth0, of: tx, port: eth0}
      hottest: &hottest {label: hottest CPU, of: hottest-cpu}
    look: >-
      eth0 sends {first}, and eth1 {second}. The policy layer2 hashes the next hop's MAC address, which is always
      the router's.
    do: >-
      Press `{tunables_tab=3}` `{tunables.search=/}`, type `bond0/bond/xmit*=layer2+3` and `enter`. `{map_tab=1}` is
      the map; `{apply=a}` applies.
    goal: {values: {bond0/bond/xmit_hash_policy: layer2+3}}
    answer: {settings: {bond0/bond/xmit_hash_policy: layer2+3}}
    effect: What eth1 sends went {second}, and the hottest CPU {hottest}.
    why: >-
      The hash now takes in the IP addresses, so each proxy has a member. The CPUs of that member's queues
      clean up after what it sends.
  - title: Hash on ports
    watch: *members
    look: Three proxies cannot be shared evenly between two members, so eth0 sends {first}, and eth1 {second}.
    do: Set `bond0/bond/xmit*=layer3+4` in the same way, and apply.
    goal: {values: {bond0/bond/xmit_hash_policy: layer3+4}}
    answer: {settings: {bond0/bond/xmit_hash_policy: layer3+4}}
    effect: What eth1 sends went {second}, and eth0's {first}.
    why: >-
      Each of 3,000 flows now picks its own member. One flow never uses two, so it never gets more than one
      link's speed.
  - title: The card's own hash
    watch:
      hottest: *hottest
      rx: {label: received, of: rx}
    look: >-
      One queue of each member is still idle, and the hottest CPU is at {hottest}. The cards hash UDP by address
      only, and there are three.
    do: Set `bond0/rss/udp4=sdfn`, which adds the ports on both members, and apply.
    goal: {values: {eth*/rss/udp4: sdfn}}
    answer: {settings: {bond0/rss/udp4: sdfn}}
    effect: The hottest CPU went {hottest}, and all eight queues work.
    why: The bond's policy picks only the member that sends. Within a member, the card's hash picks the queue.
moral: >-
  Hash on ports, both in the bond and in its cards. Keep the members on one NUMA node, too: on `demo:numa-bond`,
  flows that come in on one node and leave on another cost far more.
