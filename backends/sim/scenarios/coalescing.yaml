version: 1
description: One 10G TCP stream with a 64 KB window, held back by interrupt coalescing.
hostname: demo-coalescing
seed: 82599
processors: {nodes: 1, cores_per_node: 6, threads_per_core: 1}
irqbalance: false
nics:
  - {name: eth2, driver: ixgbe, bus: "0000:04:00.0", node: 0, speed: 10000, address: 198.18.2.2,
     first_irq: 48, max_channels: 4, cpus: [1, 2, 3, 4]}
disk: {bus: "0000:02:00.0", first_irq: 32, cpus: [0], interrupts: 40}
application: {name: netserver, pid: 1904, workers: 1}
traffic:
  - {nic: eth2, rate: 18000, flows: 24, skew: 0.3, request: 16384, gives_way: true}
sysctls: {net.ipv4.tcp_window_scaling: 0}
client_rx_usecs: 5
costs: {interrupt: 1.6, receive: 0.3, stack: 4.2, transmit: 0.3, application: 3.0, copy: 0.0001, round_trip: 24}
load: {test: TCP_STREAM, size: 65536, address: 198.18.2.2, clients: [{host: client1}]}
goal: throughput
