version: 1
description: A well-placed host whose statsd loses datagrams at its socket's buffer.
hostname: demo-sockets
seed: 11
processors: {nodes: 1, cores_per_node: 8, threads_per_core: 1}
irqbalance: false
nics:
  - name: eth0
    driver: ixgbe
    bus: "0000:03:00.0"
    node: 0
    speed: 10000
    address: 198.18.0.2
    first_irq: 48
    max_channels: 8
    cpus: [0, 1, 2, 3, 4, 5, 6, 7]
disk: {bus: "0000:02:00.0", first_irq: 32, cpus: [0], interrupts: 40}
application: {name: statsd, pid: 912, workers: 4}
traffic:
  - {nic: eth0, rate: 400000, flows: 2000, protocol: udp, request: 120}
faults:
  - {stage: udp-buffer, port: 8125, needs: 400000, share: 0.064}
costs:
  interrupt: 1.6
  receive: 0.55
  stack: 1.5
  transmit: 0.3
  application: 2.0
load:
  tool: iperf3
  test: UDP_STREAM
  address: 198.18.0.2
  size: 512
  rate: 100000
  clients: [{host: client1, streams: 2}, {host: client2, streams: 2}]
goal: throughput
# The traffic is steady, so that a trial tells a gain of 3% from noise.
noise: 0.004
swell: 0
