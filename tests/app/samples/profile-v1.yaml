version: 1
nics:
  eth2: 0000:81:00.0
settings:
  irqbalance: stopped
  eth2/q0/cpus: 4-5,12
  eth2/ring/rx: 1024
  eth2/offload/gro: 'off'
  process/kvstore/cpus: 4
  sysctl/net.ipv4.tcp_rmem: 4096 131072 9000000
