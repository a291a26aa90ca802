version: 1
tool: netperf
test: UDP_RR
size: 300
seconds: 2
address: 198.18.2.2
port: 12900
clients:
  - {host: client1, streams: 100}
  - {host: client2, streams: 60}
