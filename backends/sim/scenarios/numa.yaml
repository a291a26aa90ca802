version: 1
description: Four nodes with two 1G ports each, and every interrupt on the first node.
hostname: demo-numa
seed: 2008
processors: {nodes: 4, cores_per_node: 8, threads_per_core: 2, siblings_adjacent: true}
irqbalance: true
nics:
  # The study's ports are tg3. An igb with one queue stands in for them.
  - &port {name: eth0, driver: igb, bus: "0000:10:00.0", node: 0, speed: 1000, address: 198.18.0.2,
           first_irq: 176, max_channels: 1, cpus: [0]}
  - {<<: *port, name: eth1, bus: "0000:10:00.1", node: 0, address: 198.18.1.2, first_irq: 184, cpus: [2]}
  - {<<: *port, name: eth2, bus: "0000:30:00.0", node: 1, address: 198.18.2.2, first_irq: 192, cpus: [4]}
  - {<<: *port, name: eth3, bus: "0000:30:00.1", node: 1, address: 198.18.3.2, first_irq: 200, cpus: [6]}
  - {<<: *port, name: eth4, bus: "0000:50:00.0", node: 2, address: 198.18.4.2, first_irq: 208, cpus: [8]}
  - {<<: *port, name: eth5, bus: "0000:50:00.1", node: 2, address: 198.18.5.2, first_irq: 216, cpus: [10]}
  - {<<: *port, name: eth6, bus: "0000:70:00.0", node: 3, address: 198.18.6.2, first_irq: 224, cpus: [12]}
  - {<<: *port, name: eth7, bus: "0000:70:00.1", node: 3, address: 198.18.7.2, first_irq: 232, cpus: [14]}
disk: {bus: "0000:02:00.0", first_irq: 32, cpus: [1], interrupts: 40}
application: {name: netserver, pid: 4410, workers: 8}
traffic:
  - &stream {nic: eth0, rate: 6000, flows: 1, request: 16384, gives_way: true}
  - {<<: *stream, nic: eth1}
  - {<<: *stream, nic: eth2}
  - {<<: *stream, nic: eth3}
  - {<<: *stream, nic: eth4}
  - {<<: *stream, nic: eth5}
  - {<<: *stream, nic: eth6}
  - {<<: *stream, nic: eth7}
costs: {interrupt: 3.0, receive: 1.4, stack: 9.0, transmit: 0.8, application: 1.5, system_call: 1.5, copy: 0.0014,
        remote: 1.25, remote_copy: 5.5, wander: 0.004, sibling: 0.4}
load:
  test: TCP_STREAM
  size: 16384
  clients:
    - {host: client1, address: 198.18.0.2}
    - {host: client2, address: 198.18.1.2}
    - {host: client3, address: 198.18.2.2}
    - {host: client4, address: 198.18.3.2}
    - {host: client5, address: 198.18.4.2}
    - {host: client6, address: 198.18.5.2}
    - {host: client7, address: 198.18.6.2}
    - {host: client8, address: 198.18.7.2}
goal: cpu-per-packet
