{{- if .Values.agent.enabled }}
{{- $name := include "walkdown.name" . }}
{{- $own := list . "agent" }}
{{- $config := dict "root" "/host" "state" "/var/lib/walkdown-agent" "listen" (printf "0.0.0.0:%d" (int .Values.agent.port))
  "read_token_file" "../walkdown-tokens/agent" "collectors" (deepCopy .Values.agent.collectors) "cardinality" (dict "preset" .Values.preset)
  "commands" (dict "lldpctl" (list "lldpctl" "-u" "/host/run/lldpd.socket")) }}
{{- $config = mergeOverwrite $config (deepCopy .Values.agent.config) }}
{{- if .Values.server.enabled }}
{{- $server := dict "url" (printf "http://%s-server.%s.svc:9476" $name .Release.Namespace) "token_file" "../walkdown-tokens/ingest" }}
{{- $_ := set $config "push" (prepend ($config.push | default list) $server) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "walkdown.metadata" $own | nindent 2 }}
data:
  agent.yml: |
    {{- toYaml $config | nindent 4 }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "walkdown.metadata" $own | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "walkdown.selector" $own | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 5%}
  template:
    metadata:
      labels:
        {{- include "walkdown.selector" $own | nindent 8 }}
      annotations:
        checksum/config: {{ toYaml $config | sha256sum }}
    spec:
      hostPID: true
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      {{- include "walkdown.placement" (list . .Values.agent) | nindent 6 }}
      containers:
        - name: agent
          {{- include "walkdown.image" . | nindent 10 }}
          args: [agent, --config, /etc/walkdown/agent.yml, --host, $(NODE_NAME)]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            # NVML for every GPU, without claiming one.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          # For the kernel's log, eBPF and the GPUs' devices.
          securityContext: {privileged: true, runAsUser: 0, runAsGroup: 0}
          ports:
            - {name: metrics, containerPort: {{ .Values.agent.port }}}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics, scheme: {{ if $config.tls }}HTTPS{{ else }}HTTP{{ end }}}
            periodSeconds: 30
            timeoutSeconds: 10
          resources: {{ toJson .Values.agent.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/walkdown, readOnly: true}
            - {name: tokens, mountPath: /etc/walkdown-tokens, readOnly: true}
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
            - {name: state, mountPath: /var/lib/walkdown-agent}
            {{- range .Values.agent.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}-agent}}
        - name: tokens
          secret:
            secretName: {{ include "walkdown.tokens" . | quote }}
            items: [{key: ingest, path: ingest}, {key: agent, path: agent}]
        - {name: host, hostPath: {path: /}}
        - {name: state, hostPath: {path: /var/lib/walkdown-agent, type: DirectoryOrCreate}}
        {{- range .Values.agent.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "walkdown.metadata" $own | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "walkdown.selector" $own | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.agent.port }}}
{{- end }}
