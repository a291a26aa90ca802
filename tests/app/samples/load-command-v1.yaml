version: 1
tool: command
command: redis-benchmark -h 198.18.2.2 -t get -n 50000 --csv
clients: [{host: client1}, {host: client2}]
timeout: 2m
failure: '^Error'
figures:
  throughput: {match: '"GET","([0-9.]+)"', unit: req/s}     # summed over clients
  p99: {json: latency.p99, unit: ms}                        # the worst client's
