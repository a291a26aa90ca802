version: 1
description: A web server whose four queues share two CPUs on the wrong node.
hostname: web01
seed: 3
processors: {nodes: 2, cores_per_node: 6, threads_per_core: 2}
irqbalance: false
nics:
  - {name: ens1, driver: ixgbe, node: 1, speed: 25000, address: 198.18.7.2, max_channels: 12,
     cpus: [0, 0, 1, 1], rx_usecs: 50}
application: {name: nginx, workers: 12}
traffic:
  - {nic: ens1, rate: 700k, flows: 2000, skew: 0.5, request: 300, response: 1200}
sysctls: {net.core.netdev_budget: 600}
costs: {stack: 1.8, remote: 0.5}
load:
  test: TCP_RR
  seconds: 5s
  address: 198.18.7.2
  clients: [{host: client1, streams: 64}]
goal: p99
