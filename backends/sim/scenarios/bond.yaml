version: 1
description: A video relay whose two-port bond sends everything through one member.
hostname: demo-bond
seed: 2
processors: {nodes: 1, cores_per_node: 10, threads_per_core: 1}
irqbalance: false
nics:
  - &port {name: eth0, driver: ixgbe, bus: "0000:03:00.0", node: 0, speed: 10000, address: 198.18.0.3,
           first_irq: 48, max_channels: 4, cpus: [1, 2, 3, 4]}
  - {<<: *port, name: eth1, bus: "0000:03:00.1", address: 198.18.0.4, first_irq: 64, cpus: [5, 6, 7, 8]}
bonds:
  - {name: bond0, members: [eth0, eth1], mode: 802.3ad, hash: layer2, address: 198.18.0.2}
disk: {bus: "0000:02:00.0", first_irq: 32, cpus: [0], interrupts: 40}
application: {name: relay, pid: 1310, workers: 8}
traffic:
  # Three proxies ask for small pieces, and each answer takes four packets.
  - {nic: bond0, rate: 190000, flows: 3000, peers: 3, protocol: udp, request: 100, response: 5000}
costs: {interrupt: 1.0, receive: 0.55, stack: 1.0, transmit: 2.0, application: 1.5}
load: {tool: none}  # the traffic above is the load
goal: pps
