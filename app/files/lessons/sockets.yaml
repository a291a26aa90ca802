version: 1
title: Loss above the NIC
ports: [eth0]
intro: >-
  statsd collects 400k datagrams a second, and its graphs have gaps. Every queue has a core of its own, and
  the map looks healthy. A packet can be lost long after its interrupt, so you will follow one all the way.
steps:
  - title: The usual suspect
    watch: &watch
      lost: {label: lost on the path, of: lost}
      drops: {label: dropped at the NIC, of: drops}
    look: The host loses {lost}, but no CPU is full. People who hear of loss often raise the ring first.
    do: Try it. Press `{tunables_tab=3}` `{tunables.search=/}`, type `eth0/ring/rx=4096` and `enter`. `{apply=a}` applies.
    goal: {between: {eth0/ring/rx: [1024, 8192]}}
    answer: {settings: {eth0/ring/rx: "4096"}}
    effect: Loss went {lost}.
    why: >-
      That reset the link, and cured nothing: the ring was never full. Find the stage that loses packets
      before you change anything.
  - title: Follow one packet
    watch: *watch
    look: The card drops {drops}, and yet {lost} never reach statsd.
    do: >-
      On the map (`{map_tab=1}`), `{map.follow=j}` follows a packet. Go to the stage marked ▲, set its `rmem_max`
      to 8M, and apply.
    goal: {between: {sysctl/net.core.rmem_max: [400000, 2147483647]}}
    answer: {settings: {sysctl/net.core.rmem_max: 8M}}
    effect: Loss went {lost}.
    why: >-
      The stage is right, but rmem_max only caps what a program may ask for. statsd never asks, so its
      socket kept the default size.
  - title: The socket's buffer
    watch: *watch
    look: Datagrams wait in the socket until statsd reads them. In bursts it is full, and {lost} are thrown away.
    do: Set `sysctl/net.core.rmem_default=8M`, and apply.
    goal: {between: {sysctl/net.core.rmem_default: [400000, 2147483647]}}
    answer: {settings: {sysctl/net.core.rmem_default: 8M}}
    effect: Loss went {lost}.
    why: >-
      The buffer now holds a whole burst. A real program must reopen its socket first, and no buffer helps one
      that always reads too slowly.
moral: >-
  The map shows who does the work, and the Path tab (`{path_tab=2}`) shows where packets are lost. Above the
  NIC no pin or ring can help: tables, listen queues and sockets each have a limit of their own.
