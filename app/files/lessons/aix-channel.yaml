version: 1
title: The AIX study, to its EtherChannel
ports: [ent1, ent2]
nic: ent3
intro: >-
  The AIX study of 2019, by Chen, Feng and Li, ended with 3.8M packets a second on two 10G ports in an
  EtherChannel, which is AIX's bond. Here you take such a partition all the way, through one reboot.
steps:
  - title: Find the limit
    watch:
      pps: &pps {label: "packets, rx + tx", of: pps}
      rx: &rx {label: requests (rx), of: rx}
    look: ent1 and ent2 form the EtherChannel ent3, with two queues each. Together they move {pps}.
    do: Press `{load=l}` to start 420 streams, as in the study.
    goal: {load: running}
    effect: Packets went {pps}, on links that are far from full.
    why: Each queue is served by one CPU at a time, so four queues can use four of the 64 CPUs.
  - title: More queues
    watch: {pps: *pps, rx: *rx}
    look: The ports stop at {pps}. Each could have seven queues, but one in use cannot change.
    do: >-
      Press `{tunables_tab=3}` `{tunables.search=/}`, type `ent3/attr/queues_*x=7`, and apply. `{reboot=ctrl+r}`
      reboots the demo. Then start the load again.
    goal: {load: running, values: {ent*/attr/queues_rx: "7", ent*/attr/queues_tx: "7"}}
    answer: {settings: {ent3/attr/queues_*x: "7"}}
    effect: Packets went {pps}, on fourteen queues.
    why: >-
      chdev -P saved the values, and the reboot brought them into force. Queues belong to the members,
      never to the channel.
  - title: Bind the levels
    watch: {pps: *pps, rx: *rx}
    look: No CPU looks full at {pps}, because each interrupt lands somewhere else, on cold caches.
    do: Press `{preset=p}`, choose spread, and apply.
    goal: {load: running, queues: [ent1/*, ent2/*], placed: [own-core]}
    answer: {preset: spread}
    effect: Packets went {pps}, and the map shows where the work is.
    why: bindintcpu gave each level the first thread of a core, whose caches stay warm.
  - title: Locks and empty packets
    watch: {rx: *rx, pps: *pps}
    look: Requests come in at {rx}. The CPUs spin on shared locks, and answer each with an empty ACK too.
    do: Set `schedo/krlock_enable=1` and `no/tcp_nodelayack=0` in the same way, and apply.
    goal: {load: running, values: {no/tcp_nodelayack: "0"}, between: {schedo/krlock_enable: [1, 31]}}
    answer: {settings: {schedo/krlock_enable: "1", no/tcp_nodelayack: "0"}}
    effect: Requests went {rx}, and all packets {pps}.
    why: krlocks cut the spinning, and the acknowledgement now rides on the answer.
  - title: Use both members
    watch:
      pps: *pps
      first: {label: sent by ent1, of: tx, port: ent1}
      second: {label: sent by ent2, of: tx, port: ent2}
    look: >-
      ent1 sends {first}, and ent2 {second}. The default hash goes by the destination address, and here
      it gives every client the same member.
    do: Set `ent3/attr/hash_mode=src_dst_port` and apply. Then keep it, or a timer takes it back.
    goal: {load: running, values: {ent3/attr/hash_mode: src_dst_port}}
    answer: {settings: {ent3/attr/hash_mode: src_dst_port}}
    effect: Packets went {pps}. What ent2 sends went {second}.
    why: >-
      ethchan_config changed the hash while the channel ran, under the rollback timer. Each connection
      now picks its own member.
moral: >-
  The study's 3.8M packets a second: every queue of both ports, a core for each level, krlocks, delayed
  acknowledgements and a hash on both TCP ports. Bindings end at a reboot: `{export=e}` exports a boot script.
