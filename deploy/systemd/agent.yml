# The keys are in share/doc/walkdown/docs/agent.md. A change needs a restart.
state: /var/lib/walkdown-agent

# push:
#   - {url: "http://walkdown.example:9476", token_file: ingest.token}
# cardinality: {gpus: 4000}
