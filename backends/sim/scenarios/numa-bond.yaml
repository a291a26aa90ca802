version: 1
description: Four nodes with local interrupts, and one port of each in a balance-alb bond.
hostname: demo-numa-bond
seed: 2008
processors: {nodes: 4, cores_per_node: 8, threads_per_core: 2, siblings_adjacent: true}
irqbalance: false
nics:
  - &port {name: eth0, driver: igb, bus: "0000:10:00.0", node: 0, speed: 1000, address: 198.18.0.3,
           first_irq: 176, max_channels: 1, cpus: [4]}
  - {<<: *port, name: eth2, bus: "0000:30:00.0", node: 1, address: 198.18.0.4, first_irq: 192, cpus: [20]}
  - {<<: *port, name: eth4, bus: "0000:50:00.0", node: 2, address: 198.18.0.5, first_irq: 208, cpus: [36]}
  - {<<: *port, name: eth6, bus: "0000:70:00.0", node: 3, address: 198.18.0.6, first_irq: 224, cpus: [52]}
bonds:
  - {name: bond0, members: [eth0, eth2, eth4, eth6], mode: balance-alb, address: 198.18.0.2}
disk: {bus: "0000:02:00.0", first_irq: 32, cpus: [1], interrupts: 40}
application: {name: netserver, pid: 4410, workers: 4}
traffic:
  - {nic: bond0, rate: 24000, flows: 4, request: 16384, gives_way: true}
# These are the costs of demo:numa.
costs: {interrupt: 3.0, receive: 1.4, stack: 9.0, transmit: 0.8, application: 1.5, system_call: 1.5, copy: 0.0014,
        remote: 1.25, remote_copy: 5.5, wander: 0.004, sibling: 0.4}
load:
  test: TCP_STREAM
  size: 16384
  address: 198.18.0.2
  clients: [{host: client1}, {host: client2}, {host: client3}, {host: client4}]
goal: cpu-per-packet
