version: 1
description: The AIX study's last host, with two untuned ports in an EtherChannel.
hostname: demo-aix-channel
seed: 23
processors: {nodes: 2, cores_per_node: 8, threads_per_core: 4, siblings_adjacent: true}
irqbalance: false
nics:
  # The channel has its first member's address.
  - {name: ent1, driver: shient, bus: U78CD.001.DEMO002-P1-C1-T1, node: 0, speed: 10000,
     address: 198.18.1.2, first_irq: 30752, max_channels: 7, cpus: []}
  - {name: ent2, driver: shient, bus: U78CD.001.DEMO002-P1-C3-T1, node: 1, speed: 10000,
     address: 198.18.2.2, first_irq: 32800, max_channels: 7, cpus: []}
disk: {bus: U9080.M9S.DEMO002-V3-C3-T1, first_irq: 655382, cpus: [0, 1, 2, 3], interrupts: 900}
application: {name: kvstore, pid: 7340212, workers: 8}
traffic:
  - {nic: ent1, rate: 30000, flows: 80, skew: 0.4, request: 200, response: 200, gives_way: true}
  - {nic: ent2, rate: 30000, flows: 80, skew: 0.4, request: 200, response: 200, gives_way: true}
costs: {interrupt: 1.2, receive: 0.9, stack: 2.8, transmit: 2.6, application: 4.0, remote: 0.08, sibling: 0.15,
        round_trip: 60}
load:
  address: 198.18.1.2
  clients: [{host: client1, streams: 100}, {host: client2, streams: 100}, {host: client3, streams: 100},
            {host: client4, streams: 60}, {host: client5, streams: 60}]
goal: pps
aix:
  release: 7200-03-03-1914
  virtual: {name: ent0, bus: U9080.M9S.DEMO002-V3-C2-T1, address: 198.19.0.2, level: 655362, packets: 40}
  channel: ent3
  # value, lsattr's last column, legal values, description
  attributes:
    ent0:
      max_buf_small: ["2048", "True", "512...4096 (+1)", Maximum small buffers]
      min_buf_small: ["512", "True", "512...4096 (+1)", Minimum small buffers]
    ent1: &en0s
      chksum_offload: ["yes", "True", "yes no", Request checksum offload]
      intr_time: ["20", "True+", "0...1000 (+1)", Microseconds between interrupts]
      jumbo_frames: ["no", "True", "yes no", Request jumbo frames]
      large_receive: ["yes", "True", "yes no", Request Rx TCP segment aggregation]
      large_send: ["yes", "True", "yes no", Request Tx TCP segmentation offload]
      queues_rx: ["2", "True", "1...7 (+1)", Requested number of Rx queues]
      queues_tx: ["2", "True", "1...7 (+1)", Requested number of Tx queues]
      rx_max_pkts: ["1024", "True", "256...8192 (+256)", Rx queue maximum packet count]
    ent2: *en0s
    ent3:
      adapter_names: ["ent1,ent2", "True", "", EtherChannel Adapters]
      backup_adapter: [NONE, "True", "", Adapter used when whole channel fails]
      hash_mode: [default, "True", "default src_port dst_port src_dst_port", Determines how outgoing adapter is chosen]
      mode: [8023ad, "True", "standard 8023ad round_robin", EtherChannel mode of operation]
    en0: &interface
      mtu: ["1500", "True", "576...9000 (+1)", Maximum IP Packet Size for This Device]
      thread: ["off", "True", "on off", Enable/Disable thread attribute]
    en3: *interface
  # value, default, least, most, unit, type, restricted
  tunables:
    no/ipqmaxlen: [100, 100, 100, 2147483647, numeric, R, false]
    no/sb_max: [1048576, 1048576, 4096, 9223372036854775807, byte, D, false]
    no/somaxconn: [1024, 1024, 0, 32767, numeric, C, false]
    no/tcp_nodelayack: [1, 0, 0, 1, boolean, D, false]
    schedo/fast_locks: [0, 0, 0, 1, boolean, D, true]
    schedo/krlock_enable: [0, 0, 0, 31, numeric, D, true]
