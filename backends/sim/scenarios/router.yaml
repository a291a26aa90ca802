version: 1
description: A six-core router that forwards small packets with every interrupt on CPU 0.
hostname: demo-router
seed: 2013
processors: {nodes: 1, cores_per_node: 6, threads_per_core: 1}
irqbalance: false
nics:
  - &port
    name: eth0
    driver: igb
    bus: "0000:03:00.0"
    node: 0
    speed: 1000
    address: 198.18.0.1
    first_irq: 40
    max_channels: 8
    cpus: [0, 0, 0, 0, 0, 0]
    balanced: [0, 1, 0, 1, 2, 0]
  - {<<: *port, name: eth1, bus: "0000:03:00.1", address: 198.18.1.1, first_irq: 50}
  - {<<: *port, name: eth2, bus: "0000:03:00.2", address: 198.19.0.1, first_irq: 60}
disk: {bus: "0000:02:00.0", first_irq: 32, cpus: [0], interrupts: 12}
application: {name: routed, pid: 812, workers: 2}
traffic:
  # 18 bytes of UDP make the smallest Ethernet frame. One CPU loses a fifth of this rate.
  - {nic: eth0, rate: 360000, flows: 4000, protocol: udp, request: 18, forward: eth2}
  - {nic: eth1, rate: 340000, flows: 4000, protocol: udp, request: 18, forward: eth2}
costs:
  # Together these fill one CPU at 558k packets a second.
  interrupt: 1.6
  receive: 0.45
  stack: 0.99
  transmit: 0.28
  application: 3.0
load: {tool: none}  # the traffic above is the load
goal: pps
