# The keys are in share/doc/walkdown/docs/serve.md. `systemctl reload walkdown-server` reads this again.
data: /var/lib/walkdown

# To take a fleet's telemetry, listen beyond loopback. The user walkdown must be able to read the tokens.
listen: 127.0.0.1:9476
# listen: 0.0.0.0:9476
# tokens: {ingest_file: ingest.token, read_file: read.token, admin_file: admin.token}
# sflow: 0.0.0.0:6343
# alertmanagers: [{url: "http://alertmanager.example:9093"}]
