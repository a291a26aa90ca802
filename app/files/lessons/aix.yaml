version: 1
title: Packets per second on AIX
ports: [ent1]
intro: >-
  In 2019 a study by Chen, Feng and Li tuned AIX for small packets, and reached 2.8M a second on one 10G port.
  This partition is modelled on theirs, before its tuning. AIX calls an interrupt a level.
steps:
  - title: Find the limit
    watch:
      pps: &pps {label: "packets, rx + tx", of: pps}
      rx: &rx {label: requests (rx), of: rx}
    look: >-
      ent1 has seven queues, each with an interrupt level. They are unbound, so they land on any CPU.
      It moves {pps}, both ways added.
    do: Press `{load=l}` to start 420 streams, as in the study.
    goal: {load: running}
    effect: Packets went {pps}, on a link that is far from full.
    why: >-
      With 200-byte messages the limit is packets, not bits. Each level is served by one CPU at a time,
      and all seven are now as busy as they can be.
  - title: Bind the levels
    watch: {pps: *pps, rx: *rx}
    look: >-
      No CPU looks full at {pps}, because each interrupt lands somewhere else, and finds the caches
      cold.
    do: Press `{preset=p}`, choose spread, and apply. The commands are the study's own.
    goal: {load: running, queues: [ent1/*], placed: [own-core]}
    answer: {preset: spread}
    effect: Packets went {pps}, and the map shows where the work is.
    why: >-
      bindintcpu gave each level the first thread of a core, whose caches stay warm. CPU 0 is left out:
      a level bound to it can never be released.
  - title: Stop the spinning
    watch: {pps: *pps, rx: *rx}
    look: Seven CPUs are now full at {pps}. Part of their time goes into spinning on locks that they share.
    do: Press `{tunables_tab=3}` `{tunables.search=/}`, type `schedo/krlock_enable=1` and `enter`. `{apply=a}` applies.
    goal: {load: running, between: {schedo/krlock_enable: [1, 31]}}
    answer: {settings: {schedo/krlock_enable: "1"}}
    effect: Packets went {pps}, on the same CPUs.
    why: >-
      krlocks cut the kernel time that many queues lose to each other. The tunable works from AIX 7.2
      TL3 SP3, and is on by default from TL4.
  - title: Empty packets
    watch:
      rx: *rx
      tx: {label: sent (tx), of: tx}
      pps: *pps
    look: >-
      Look at the gauges: {rx} come in and {tx} go out, though each request has one answer. The rest are
      acknowledgements with nothing in them.
    do: Set `no/tcp_nodelayack=0` in the same way, and apply.
    goal: {load: running, values: {no/tcp_nodelayack: "0"}}
    answer: {settings: {no/tcp_nodelayack: "0"}}
    effect: Requests went {rx}, and all packets {pps}.
    why: >-
      The acknowledgement now rides on the answer. A third of the packets did no work, so judge a change
      by what gets done, and not by packets alone.
moral: >-
  The study's 2.8M packets a second: every queue the adapter has, a core for each level, krlocks on and
  delayed acknowledgements. Bindings end at a reboot: `{export=e}` exports a boot script.
