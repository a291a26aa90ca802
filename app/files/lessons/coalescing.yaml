version: 1
title: Interrupts against delay
ports: [eth2]
intro: >-
  A card can hold an interrupt back, so that several packets share it. That is coalescing. A study of 2013
  swept this delay on an Intel 10G card, and one stream ran at anything from 2 to 8.8 Gb/s. You will repeat it.
steps:
  - title: One stream
    watch: &watch
      rate: {label: received, of: rx-bytes}
      interrupts: {label: interrupts, of: interrupts}
      hottest: {label: hottest CPU, of: hottest-cpu}
    look: >-
      This 10G port receives {rate} of everyday traffic. The study measured such a port with one
      TCP stream, with window scaling off.
    do: Press `{load=l}` to start that load.
    goal: {load: running}
    effect: "Throughput went {rate}: under half the link, with no CPU full."
    why: >-
      After 64 KB the sender must wait for an answer. And rx-usecs is 1, which on ixgbe means
      adaptive: it holds bulk traffic back.
  - title: No coalescing
    watch: *watch
    look: >-
      The card interrupts {interrupts} and the stream gets {rate}. Every microsecond that a packet waits
      for its interrupt adds to the round trip.
    do: Press `{tunables_tab=3}` `{tunables.search=/}`, type `eth2/coalesce/rx-usecs=0` and `enter`. `{apply=a}` applies.
    goal: {load: running, values: {eth2/coalesce/rx-usecs: "0"}}
    answer: {settings: {eth2/coalesce/rx-usecs: "0"}}
    effect: Throughput went {rate}, and the hottest CPU {hottest}.
    why: >-
      The delay is gone, but each poll finds few packets to merge, so the stack runs more often. Now the CPU
      is the limit.
  - title: Too much
    watch: *watch
    look: The hottest CPU is {hottest} busy, at {rate}. A longer wait gathers more packets for each interrupt.
    do: Set `eth2/coalesce/rx-usecs=50` in the same way, and apply.
    goal: {load: running, between: {eth2/coalesce/rx-usecs: [35, 1022]}}
    answer: {settings: {eth2/coalesce/rx-usecs: "50"}}
    effect: The hottest CPU went {hottest}, but throughput {rate}.
    why: >-
      Low values cost CPU, and high ones time. A stream sends one window per round trip, so delay is lost
      throughput.
  - title: The peak
    watch: *watch
    look: >-
      Somewhere between no wait and this one, which gives {rate}, the CPU keeps up and the window is
      still enough. The study swept the values to find it.
    do: Try values for `rx-usecs`, and end between 5 and 10.
    goal: {load: running, between: {eth2/coalesce/rx-usecs: [5, 10]}}
    answer: {settings: {eth2/coalesce/rx-usecs: "8"}}
    effect: Throughput went {rate}, and interrupts {interrupts}.
    why: >-
      The study's best was 8.8 Gb/s at 5 to 10 µs, with the client at 5 µs, as it is here. A client's
      delay counts as much as the server's.
  - title: Remove the cause
    watch: *watch
    look: All this mattered because the window is small, and packets are many. The stream gets {rate}.
    do: Stage `sysctl/net.ipv4.tcp_window_scaling=1` and `eth2/mtu=9000`, and apply.
    goal: {load: running, values: {sysctl/net.ipv4.tcp_window_scaling: "1"}, between: {eth2/mtu: [9000, 9710]}}
    answer: {settings: {sysctl/net.ipv4.tcp_window_scaling: "1", eth2/mtu: "9000"}}
    effect: Throughput went {rate}, and the hottest CPU {hottest}.
    why: >-
      A large window rides out the delay, and jumbo frames need a sixth of the packets. With both, the
      study filled the link at every value of rx-usecs.
moral: >-
  Coalescing trades CPU for delay, and the best value depends on the traffic, so measure it. With the load
  stopped, `{sweep=S}` sweeps any setting for you. On a real network, jumbo frames need every
  switch and peer to agree.
