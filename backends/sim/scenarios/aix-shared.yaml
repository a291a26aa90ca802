version: 1
description: An AIX partition with shared processors, whose virtual Ethernet runs out of buffers.
hostname: demo-aix-shared
seed: 29
processors: {nodes: 1, cores_per_node: 4, threads_per_core: 4, siblings_adjacent: true}
irqbalance: false
nics:
  - {name: ent1, driver: vioent, bus: U9009.42A.DEMO003-V7-C4-T1, node: 0, speed: 10000,
     address: 198.18.1.2, first_irq: 655364, max_channels: 1, cpus: []}
disk: {bus: U9009.42A.DEMO003-V7-C22-T1, first_irq: 655382, cpus: [0, 1, 2, 3], interrupts: 900}
application: {name: kvstore, pid: 7340212, workers: 8}
traffic:
  - {nic: ent1, rate: 60000, flows: 120, skew: 0.5, request: 900, response: 200}
# A shared processor now and then waits for its turn, and the packets that come meanwhile need buffers.
costs: {interrupt: 1.2, receive: 1.2, stack: 2.8, transmit: 1.0, application: 8.0, sibling: 0.15, stall: 14000,
        round_trip: 90}
load:
  address: 198.18.1.2
  clients: [{host: client1, streams: 16}]
goal: pps
aix:
  release: 7300-02-01-2346
  entitlement: 1.5
  virtual: {name: ent0, bus: U9009.42A.DEMO003-V7-C2-T1, address: 198.19.0.2, level: 655362, packets: 40}
  # value, lsattr's last column, legal values, description
  attributes:
    ent0: &virtual
      chksum_offload: ["yes", "True", "yes no", Enable checksum offload]
      max_buf_small: ["2048", "True", "512...4096 (+1)", Maximum small buffers]
      min_buf_small: ["512", "True", "512...4096 (+1)", Minimum small buffers]
    ent1: *virtual
    en0: &interface
      mtu: ["1500", "True", "576...9000 (+1)", Maximum IP Packet Size for This Device]
      mtu_bypass: ["on", "True", "on off", Enable/Disable largesend for virtual Ethernet]
      tcp_sendspace: ["", "True", "4096...1073741824 (+1)", Set Socket Buffer Space for Sending]
      thread: ["off", "True", "on off", Enable/Disable thread attribute]
    en1: *interface
  # value, default, least, most, unit, type, restricted
  tunables:
    no/ipqmaxlen: [100, 100, 100, 2147483647, numeric, R, false]
    no/sb_max: [1048576, 1048576, 4096, 9223372036854775807, byte, D, false]
    no/somaxconn: [1024, 1024, 0, 32767, numeric, C, false]
    no/tcp_nodelayack: [0, 0, 0, 1, boolean, D, false]
    no/tcp_sendspace: [16384, 16384, 4096, 9223372036854775807, byte, C, false]
    no/udp_recvspace: [42080, 42080, 4096, 9223372036854775807, byte, C, false]
    schedo/krlock_enable: [1, 1, 0, 31, numeric, D, true]
