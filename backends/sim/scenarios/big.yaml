version: 1
description: 512 CPUs on eight nodes and 256 queues, with three of its eight ports badly placed.
hostname: demo-big
seed: 512
processors: {nodes: 8, cores_per_node: 32, threads_per_core: 2}
irqbalance: false
nics:
  - &port
    driver: ixgbe
    speed: 10000
    max_channels: 63
    name: eth0
    bus: "0000:01:00.0"
    node: 0
    address: 198.18.0.2
    first_irq: 100
    cpus: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
           25, 26, 27, 28, 29, 30, 31]
  - <<: *port
    name: eth1
    bus: "0000:21:00.0"
    node: 1
    address: 198.18.1.2
    first_irq: 200
    cpus: [32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53,
           54, 55, 56, 57, 58, 59, 60, 61, 62, 63]
  # As a boot script written for one socket left it: on the wrong node, beside eth0's queues.
  - <<: *port
    name: eth2
    bus: "0000:41:00.0"
    node: 2
    address: 198.18.2.2
    first_irq: 300
    cpus: [256, 257, 258, 259, 260, 261, 262, 263, 264, 265, 266, 267, 268, 269, 270, 271, 272, 273,
           274, 275, 276, 277, 278, 279, 280, 281, 282, 283, 284, 285, 286, 287]
  - <<: *port
    name: eth3
    bus: "0000:61:00.0"
    node: 3
    address: 198.18.3.2
    first_irq: 400
    cpus: [96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113,
           114, 115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127]
  # Scattered over four nodes.
  - <<: *port
    name: eth4
    bus: "0000:81:00.0"
    node: 4
    address: 198.18.4.2
    first_irq: 500
    cpus: [447, 321, 509, 347, 496, 486, 423, 71, 407, 159, 506, 77, 136, 92, 351, 408, 502, 385,
           427, 90, 434, 495, 67, 151, 392, 327, 142, 387, 499, 82, 131, 446]
  # Half of its queues share one CPU, which cannot keep up.
  - <<: *port
    name: eth5
    bus: "0000:a1:00.0"
    node: 5
    address: 198.18.5.2
    first_irq: 600
    cpus: [160, 160, 160, 160, 160, 160, 160, 160, 160, 160, 160, 160, 160, 160, 160, 160, 176, 177,
           178, 179, 180, 181, 182, 183, 184, 185, 186, 187, 188, 189, 190, 191]
  # Few flows, so most of its queues are idle.
  - <<: *port
    name: eth6
    bus: "0000:c1:00.0"
    node: 6
    address: 198.18.6.2
    first_irq: 700
    cpus: [192, 193, 194, 195, 196, 197, 198, 199, 200, 201, 202, 203, 204, 205, 206, 207, 208, 209,
           210, 211, 212, 213, 214, 215, 216, 217, 218, 219, 220, 221, 222, 223]
  - <<: *port
    name: eth7
    bus: "0000:e1:00.0"
    node: 7
    address: 198.18.7.2
    first_irq: 800
    cpus: [224, 225, 226, 227, 228, 229, 230, 231, 232, 233, 234, 235, 236, 237, 238, 239, 240, 241,
           242, 243, 244, 245, 246, 247, 248, 249, 250, 251, 252, 253, 254, 255]
disk: {bus: "0000:02:00.0", first_irq: 32, cpus: [300, 330, 400, 470], interrupts: 24000}
application: {name: kvstore, pid: 5120, workers: 64}
traffic:
  - &requests {nic: eth0, rate: 1900000, flows: 600, skew: 0.9, request: 200, response: 320}
  - {<<: *requests, nic: eth1, rate: 1200000}
  - {<<: *requests, nic: eth2, rate: 700000}
  - {<<: *requests, nic: eth3, rate: 2400000}
  - {<<: *requests, nic: eth4, rate: 1500000}
  - {<<: *requests, nic: eth5, rate: 900000}
  - {<<: *requests, nic: eth6, rate: 160000, flows: 7}
  - {<<: *requests, nic: eth7, rate: 450000}
costs: {interrupt: 1.6, receive: 0.55, stack: 1.5, transmit: 0.3, application: 3.0}
