version: 1
title: Forwarding on every core
ports: [eth0, eth1, eth2]
intro: >-
  In 2013 Greenhost, a hosting company, published a study of its Linux router. The router lost packets from
  558k a second, with five of its six cores idle. This host is modelled on it, and you will try their cures.
steps:
  - title: Steering in software
    watch:
      drops: {label: drops, of: drops}
      cpu0: {label: softirq on CPU 0, of: softirq, cpu: 0}
      tx: {label: forwarded, of: tx}
    look: >-
      All 18 queues interrupt CPU 0. It forwards {tx} and drops {drops} while five cores idle. RPS can
      hand packets on to them.
    do: Press `{tunables_tab=3}` `{tunables.search=/}`, type `eth*/rx*/rps=1-5` and `enter`. `{map_tab=1}` is the map; `{apply=a}` applies.
    goal: {values: {eth0/rx*/rps: 1-5, eth1/rx*/rps: 1-5}}
    answer: {settings: {eth*/rx*/rps: 1-5}}
    effect: Drops went {drops}, and softirq on CPU 0 only {cpu0}.
    why: >-
      RPS moves the protocol work, but CPU 0 still takes every interrupt. It is for cards with too few
      queues; these have six.
  - title: Steering in hardware
    watch:
      cpu0: {label: softirq on CPU 0, of: softirq, cpu: 0}
      hottest: {label: hottest CPU, of: hottest-cpu}
    look: >-
      The card already hashes each flow to one of six queues, and each queue can interrupt another CPU.
      CPU 0 spends {cpu0} on them now.
    do: In Tunables, search `eth*/rx*/rps=none`. Then `{preset=p}`, spread, and apply.
    goal: {values: {eth*/rx*/rps: none}, queues: [eth*/*], placed: [own-cpu]}
    answer: {settings: {eth*/rx*/rps: none}, preset: spread}
    effect: Softirq on CPU 0 went {cpu0}, and the hottest CPU {hottest}.
    why: >-
      Each core now does all the work for a sixth of the flows, so RPS is not needed. In the study,
      this ended the loss.
  - title: Leave a core free
    watch:
      cpu0: {label: softirq on CPU 0, of: softirq, cpu: 0}
      tx: {label: forwarded, of: tx}
    look: >-
      Packets come before programs. They take {cpu0} of CPU 0 now; in a flood they would take every
      core, and the study's SSH sessions lagged.
    do: In Tunables, search `eth*/channels/combined=5`. Then `{preset=p}`, spread, and apply.
    goal: {queues: [eth*/*], placed: [off-cpu-0, own-cpu]}
    answer: {settings: {eth*/channels/combined: "5"}, preset: spread}
    effect: Softirq on CPU 0 went {cpu0}. Forwarding went {tx}.
    why: >-
      Five cores carry the traffic, and CPU 0 is yours. A new queue count resets the pins, so the plan set
      them afterwards.
moral: >-
  Queue N of every port on a CPU of its own, and one core kept free. More queues than CPUs gain nothing.
  On a real router none of this outlasts a reboot: `{export=e}` exports it as a boot script.
