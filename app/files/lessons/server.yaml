version: 1
title: A first tour
ports: [eth2]
intro: >-
  A network card sorts its packets into queues, and each queue interrupts one CPU, which then does its work.
  That choice of CPU is the queue's affinity. On this busy server it is badly made, and you will mend it.
# The application's own work on CPU 14 would hide what a sibling costs.
setup: {process/kvstore/cpus: "0-13,15"}
steps:
  - title: A full CPU
    watch:
      drops: {label: drops, of: drops}
      cpu0: {label: softirq on CPU 0, of: softirq, cpu: 0}
    look: >-
      Rows are queues, columns are CPUs. CPU 0's column stands out: it spends {cpu0} of its time on q0,
      q1 and q3, and the card drops {drops}.
    do: Drag q1 onto CPU 1 (or arrows, `{map.pick=space}`, arrows, `{map.pick=space}`). Then `{apply=a}` applies it.
    goal: {queues: [eth2/q1], placed: [off-cpu-0, own-cpu]}
    answer: {settings: {eth2/q1/cpus: "1"}}
    effect: Drops went {drops}, and softirq on CPU 0 {cpu0}.
    why: >-
      Packets are processed on the CPU that takes their interrupt. A full CPU polls instead, so it took
      few interrupts.
  - title: "NUMA: the card's node"
    watch:
      cost: {label: q2's time per packet, of: cost, queue: eth2/q2}
      softirq: {label: softirq on q2's CPU, of: softirq, queue: eth2/q2}
    look: >-
      The top line of the map shows two NUMA nodes, each with its own memory. eth2 is on node 1, but q2
      runs on node 0, where each packet costs {cost}.
    do: Drag q2 onto CPU 4, the free core of node 1, and apply.
    goal: {queues: [eth2/q2], placed: [local, own-core]}
    answer: {settings: {eth2/q2/cpus: "4"}}
    effect: q2's time per packet went {cost}, and its CPU's softirq {softirq}.
    why: >-
      The card puts packets into its own node's memory. A CPU on another node waits longer for every
      one of them, and that wait counts as work.
  - title: "SMT: half a core"
    watch:
      cost: {label: q6's time per packet, of: cost, queue: eth2/q6}
      softirq: {label: softirq on q6's CPU, of: softirq, queue: eth2/q6}
    look: >-
      CPUs stand in pairs: the two SMT threads of one core. CPU 14 looks free, but it shares a core with
      q6, whose packets cost {cost} each.
    do: "Make a mistake on purpose: drag the busy q7 onto CPU 14, and apply."
    goal: {queues: [eth2/q6, eth2/q7], placed: [siblings]}
    answer: {settings: {eth2/q7/cpus: "14"}}
    effect: q6's time per packet went {cost}, though its traffic is the same.
    why: >-
      Siblings share one core's execution units and caches, so each slows the other. Give busy queues a
      core each before you use second threads.
  - title: Let a preset do it
    watch:
      cpu0: {label: softirq on CPU 0, of: softirq, cpu: 0}
      cost: {label: q0's time per packet, of: cost, queue: eth2/q0}
    look: >-
      q0 and q3 are still on the wrong node, and take {cpu0} of CPU 0, which timers and daemons need
      too. A preset knows the rules that you have just met.
    do: Press `{preset=p}`, choose spread, and apply.
    goal: {queues: [eth2/*], placed: [local, own-cpu]}
    answer: {preset: spread}
    effect: Softirq on CPU 0 went {cpu0}, and q0's time per packet {cost}.
    why: >-
      Each queue has a CPU of its own on the card's node. With 8 queues and 4 cores there, spread had to use
      siblings.
moral: >-
  One busy queue to a CPU, on the card's node, cores before siblings. An apply that pins queues also
  stops irqbalance, which would move them back. `{undo=u}` undoes an apply, and `{help=?}` lists the keys.
