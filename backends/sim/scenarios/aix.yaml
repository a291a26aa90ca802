version: 1
description: An untuned AIX partition on POWER8, whose small packets are limited by unbound interrupts.
hostname: demo-aix
seed: 19
processors: {nodes: 2, cores_per_node: 6, threads_per_core: 4, siblings_adjacent: true}
irqbalance: false
nics:
  # A card's first level is for management. `cpus` is empty, as every level starts unbound.
  - {name: ent1, driver: shient, bus: U78CD.001.DEMO001-P1-C1-T1, node: 0, speed: 10000,
     address: 198.18.1.2, first_irq: 30752, max_channels: 7, cpus: []}
  - {name: ent2, driver: shient, bus: U78CD.001.DEMO001-P1-C8-T1, node: 1, speed: 10000,
     address: 198.18.2.2, first_irq: 32800, max_channels: 7, cpus: []}
disk: {bus: U8284.22A.DEMO001-V3-C3-T1, first_irq: 655382, cpus: [0, 1, 2, 3], interrupts: 900}
application: {name: kvstore, pid: 7340212, workers: 8}
traffic:
  - {nic: ent1, rate: 260000, flows: 160, skew: 0.6, request: 200, response: 200}
  - {nic: ent2, rate: 60000, flows: 40, skew: 0.5, request: 200, response: 200}
costs: {interrupt: 1.2, receive: 0.9, stack: 2.8, transmit: 0.45, application: 4.0, remote: 0.08, sibling: 0.15,
        round_trip: 60}
load:
  address: 198.18.1.2
  clients: [{host: client1, streams: 100}, {host: client2, streams: 100}, {host: client3, streams: 100},
            {host: client4, streams: 60}, {host: client5, streams: 60}]
goal: pps
aix:
  release: 7200-03-03-1914
  virtual: {name: ent0, bus: U8284.22A.DEMO001-V3-C2-T1, address: 198.19.0.2, level: 655362, packets: 40}
  # value, lsattr's last column, legal values, description
  attributes:
    ent0:
      chksum_offload: ["yes", "True", "yes no", Enable checksum offload]
      max_buf_small: ["2048", "True", "512...4096 (+1)", Maximum small buffers]
      min_buf_small: ["512", "True", "512...4096 (+1)", Minimum small buffers]
    ent1: &en0s
      alt_addr: ["0x000000000000", "True", "", Alternate Ethernet address]
      chksum_offload: ["yes", "True", "yes no", Request checksum offload]
      flow_ctrl: ["yes", "True", "yes no", Request flow control]
      intr_time: ["20", "True+", "0...1000 (+1)", Microseconds between interrupts]
      jumbo_frames: ["no", "True", "yes no", Request jumbo frames]
      large_receive: ["yes", "True", "yes no", Request Rx TCP segment aggregation]
      large_send: ["yes", "True", "yes no", Request Tx TCP segmentation offload]
      queues_mgt: ["1", "False", "", Requested number of management queues]
      queues_rx: ["7", "True", "1...7 (+1)", Requested number of Rx queues]
      queues_tx: ["7", "True", "1...7 (+1)", Requested number of Tx queues]
      rx_max_pkts: ["1024", "True", "256...8192 (+256)", Rx queue maximum packet count]
    ent2:
      <<: *en0s
      queues_rx: ["2", "True", "1...7 (+1)", Requested number of Rx queues]
      queues_tx: ["2", "True", "1...7 (+1)", Requested number of Tx queues]
    en0: &interface
      arp: ["on", "True", "on off", Address Resolution Protocol (ARP)]
      mtu: ["1500", "True", "576...9000 (+1)", Maximum IP Packet Size for This Device]
      rfc1323: ["", "True", "0...1 (+1)", Enable/Disable TCP RFC 1323 Window Scaling]
      state: [up, "True", "up down detach", Current Interface Status]
      thread: ["off", "True", "on off", Enable/Disable thread attribute]
    en1: *interface
    en2: *interface
  # value, default, least, most, unit, type, restricted
  tunables:
    no/arptab_nb: [149, 149, 1, 32767, buckets, R, false]
    no/ipforwarding: [0, 0, 0, 1, boolean, D, false]
    no/ipqmaxlen: [100, 100, 100, 2147483647, numeric, R, false]
    no/ndogthreads: [0, 0, 0, 1024, numeric, D, false]
    no/rfc1323: [1, 1, 0, 1, boolean, C, false]
    no/sb_max: [1048576, 1048576, 4096, 9223372036854775807, byte, D, false]
    no/somaxconn: [1024, 1024, 0, 32767, numeric, C, false]
    no/tcp_nodelayack: [1, 0, 0, 1, boolean, D, false]
    no/tcp_recvspace: [16384, 16384, 4096, 9223372036854775807, byte, C, false]
    no/tcp_sendspace: [16384, 16384, 4096, 9223372036854775807, byte, C, false]
    schedo/fast_locks: [0, 0, 0, 1, boolean, D, true]
    schedo/krlock_enable: [0, 0, 0, 31, numeric, D, true]
    schedo/vpm_xvcpus: [0, 0, -1, 2147483647, processors, D, false]
