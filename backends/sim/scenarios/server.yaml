version: 1
description: A busy two-node server whose 10G queues irqbalance has placed badly.
hostname: demo-server
seed: 7
processors: {nodes: 2, cores_per_node: 4, threads_per_core: 2}
irqbalance: true
nics:
  - name: eth2
    driver: ixgbe
    bus: "0000:81:00.0"
    node: 1
    speed: 10000
    address: 198.18.2.2
    first_irq: 48
    max_channels: 16
    # Three piled on CPU 0, one more on the remote node, two on one core, two fine.
    cpus: [0, 0, 2, 0, 5, 13, 6, 7]
disk: {bus: "0000:02:00.0", first_irq: 32, cpus: [1, 3, 4, 14], interrupts: 5200}
application: {name: kvstore, pid: 2140, workers: 8}
traffic:
  - {nic: eth2, rate: 940000, flows: 96, skew: 0.8, request: 200, response: 320}
costs:
  interrupt: 1.6
  receive: 0.55
  stack: 1.5
  transmit: 0.3
  application: 3.0
load:
  address: 198.18.2.2
  clients: [{host: client1, streams: 100}, {host: client2, streams: 60}]
goal: throughput
