# Any load client of a demo. Only its settings count: it is never the bottleneck.
version: 1
description: A load client.
hostname: client
seed: 1
processors: {nodes: 1, cores_per_node: 4, threads_per_core: 1}
irqbalance: false
nics:
  - name: eth0
    driver: ixgbe
    bus: "0000:03:00.0"
    node: 0
    speed: 10000
    address: 198.18.2.11
    first_irq: 40
    max_channels: 4
    cpus: [0, 1, 2, 3]
disk: {bus: "0000:02:00.0", first_irq: 32, cpus: [0], interrupts: 1}
application: {name: netperf, pid: 900, workers: 1}
traffic: []
costs: {interrupt: 1.6, receive: 0.55, stack: 1.5, transmit: 0.3, application: 3.0}
