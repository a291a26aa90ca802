# Made for a simulated host.
version: 2
machine: 5293a66b4eac76b47b6adb8c0dce5ef8
nics:
  eth2:
    bus: 0000:81:00.0
    driver: ixgbe
    node: 1
cores:
- cpus: 4,12
  node: 1
- cpus: 5,13
  node: 1
settings:
  irqbalance: stopped
  eth2/q0/cpus: 4-5,12
  eth2/ring/rx: 1024
  process/kvstore/cpus: 4
