# A Job that is tried again after a part's fault, and fails at once on its own error. See docs/kubernetes.md.
apiVersion: batch/v1
kind: Job
metadata: {name: training}
spec:
  # A new pod may land on the same node until that is cordoned, so the tries are counted.
  backoffLimit: 4
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
      - {action: Count, onExitCodes: {operator: In, values: [75, 76]}}
      - {action: FailJob, onExitCodes: {operator: NotIn, values: [75, 76]}}
  template:
    spec:
      restartPolicy: Never
      initContainers:
        - name: walkdown-check
          image: walkdown:0.1.0
          args: [hook, init-container, --host, $(NODE_NAME)]
          env: [{name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          resources: {limits: {nvidia.com/gpu: 8}}
      containers:
        - name: train
          # Your own image, with walkdown in it.
          image: training:1.0
          command:
            - bash
            - -c
            - set -o pipefail; torchrun --nproc-per-node=8 train.py 2>&1 | tee /tmp/log || walkdown hook advice --host "$NODE_NAME" /tmp/log
          env: [{name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          resources: {limits: {nvidia.com/gpu: 8}}
