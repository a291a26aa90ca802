version: 1
title: Four nodes, eight ports
ports: [eth0, eth1, eth2, eth3, eth4, eth5, eth6, eth7]
intro: >-
  In 2008 an IBM study by Arndt asked why a server with four NUMA nodes did not do four times the work of one.
  It moved the interrupts and the application, in turn. This host is modelled on that server.
steps:
  - title: Fill the links
    watch:
      rate: {label: received, of: rx-bytes}
      cost: &cost {label: CPU per packet, of: cpu-per-packet}
    look: >-
      Each node has two 1G ports, which receive {rate} in all. irqbalance keeps all eight interrupts on
      node 0, so six of them are remote.
    do: Press `{load=l}` to start a stream for each port.
    goal: {load: running}
    effect: Throughput went {rate}, which is all that the links carry.
    why: >-
      Throughput will not tell good from bad here. What counts is the CPU time that each packet costs,
      because that is what is left for other work.
  - title: Bind the application
    watch: &watch
      cost: *cost
      cpu: {label: mean CPU busy, of: cpu}
    look: A packet costs {cost}. It seems obvious that each receiver should run on the node of its port.
    do: "`{load=l}` stops the load. On tab `{load_tab=5}` set bind to yes (`↑` or click), and start it again."
    goal: {load: bound}
    effect: CPU per packet went {cost}, and the mean CPU {cpu}.
    why: >-
      Worse! The scheduler had kept the receivers near the interrupts. Now every packet goes to node 0
      to be processed, and back again to be read.
  - title: Local interrupts
    watch: *watch
    look: The receivers are in the right place and the interrupts are not. A packet costs {cost}.
    do: Press `{preset=p}`, choose spread, and apply. The plan stops irqbalance first.
    goal: &local {load: running, values: {irqbalance: stopped}, queues: [eth*/*], placed: [local]}
    answer: {settings: {irqbalance: stopped}, preset: spread}
    effect: CPU per packet went {cost}, and the mean CPU {cpu}.
    why: >-
      Card, interrupt and receiver now share a node. Most of the gain is the interrupts': an unbound
      receiver would follow them.
  - title: irqbalance returns
    watch: *watch
    look: A packet costs {cost}. Now suppose that an update or a reboot starts irqbalance again.
    do: Press `{tunables_tab=3}` `{tunables.search=/}`, type `irqbalance=running` and `enter`. Apply, and `{map_tab=1}` shows the map.
    goal: {load: running, values: {irqbalance: running}, queues: [eth*/*], remote: true}
    answer: {settings: {irqbalance: running}}
    effect: CPU per packet went {cost}.
    why: >-
      Within 10 s irqbalance put the interrupts back, and told nobody. nictune calls that drift. A pin is
      worthless while irqbalance may move it.
  - title: Take them back
    watch: *watch
    look: A packet costs {cost} again.
    do: Press `{preset=p}`, choose spread once more, and apply.
    goal: *local
    answer: {settings: {irqbalance: stopped}, preset: spread}
    effect: CPU per packet went {cost}.
    why: >-
      If other devices need irqbalance, `{options=o}` can ban just these interrupts from it, instead of stopping
      it.
moral: >-
  Local interrupts first, then bind the application, which adds a little. Binding it alone is worse than
  binding nothing. Make both last: `{export=e}` exports the pins as a boot script or a systemd unit.
