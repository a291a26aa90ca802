version: 1
costs: {application: 0.5}
processors: {nodes: 1, cores_per_node: 6, threads_per_core: 1}
nics:
  - {name: eth0, cpus: [1, 1], rx_ring: 256, offloads_off: [gro]}
  - {name: eth1, cpus: [3, 4], rss_queues: 2, rps: [3, 4]}
bonds:
  - {members: [eth0, eth1], hash: layer3+4}
traffic:
  - {nic: bond0, rate: 900k, flows: 2000, peers: 50, request: 200, response: 300}
exercise:
  title: The slow shop
  brief: The shop loses [b]orders[/b] at noon, {every} day.
  goal: {drops: 0, hottest_cpu: "<95%"}
  hints: [Look at CPU 1., Drag a queue.]
lesson:
  title: Before the exercise
  intro: Two queues share a CPU.
  steps:
    - title: Apart
      watch: {drops: {label: drops, of: drops}}
      look: The card drops {drops}, 2 * 3 * 4 {times.real} {a minute}.
      do: Drag eth0 q1 onto CPU 2, and bind kvstore to CPUs 0 and 5.
      goal: {queues: [eth0/*], placed: [own-cpu]}
      answer: {settings: {eth0/q1/cpus: 2, process/kvstore/cpus: "0,5"}}
      effect: Drops went {drops}.
      why: Each has a CPU now.
  moral: Now do it by yourself.
