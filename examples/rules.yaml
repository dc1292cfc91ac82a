# A site's rules. `walkdown rules test examples/rules.yaml` runs their examples.
version: 1

causes:
  - name: site.licence
    owner: platform
    says: could not get a licence
    action: Ask the platform team to restart the licence server, and run the job again.
    runbook: https://wiki.example.org/runbooks/licence
    part: job
  - name: site.coolant_leak
    owner: hardware
    says: has a coolant leak
    action: Drain the host, switch it off and call the data centre.
    drain: true
  - name: gpu.lost
    runbook: https://wiki.example.org/runbooks/xid79

signatures:
  - name: licence-checkout
    match: 'licence checkout failed: .* \(-(?:15|96)\)'
    cause: site.licence
    examples:
      - '[rank3]: licence checkout failed: cannot reach lic01 (-15)'
    counter_examples:
      - 'licence checkout took 15 s'
  - name: leak-sensor
    log: host
    match: 'leakd: sensor \w+ is wet'
    cause: site.coolant_leak
    examples:
      - 'leakd: sensor tray2 is wet'
  - name: batch-size-probe
    match: 'probing batch size \d+: CUDA out of memory'
    harmless: true
    examples:
      - 'probing batch size 64: CUDA out of memory. Tried to allocate 2.00 GiB'

steps:
  - name: our-trainer
    match: 'tick (?P<step>\d+) of (?P<total>\d+) objective=(?P<loss>\S+) wall=(?P<ms>[\d.]+)ms'
    examples:
      - 'tick 120 of 5000 objective=2.31 wall=412.5ms'

metrics:
  - name: fleet_gpu_temperature
    same_as: DCGM_FI_DEV_GPU_TEMP
    examples:
      - 'fleet_gpu_temperature{Hostname="node01",gpu="0"} 54'

gpus:
  - name: liquid-cooled-h100
    model: H100
    hot_celsius: 75
    examples: [NVIDIA H100 80GB HBM3]
    counter_examples: [NVIDIA A100-SXM4-80GB]

turn_off:
  - name: clocks-are-watched-elsewhere
    cause: host.clock
