{{- if .Values.server.enabled }}
{{- $name := include "walkdown.name" . }}
{{- $own := list . "server" }}
{{- $schedules := ne .Values.server.allow "none" }}
{{- $config := dict "data" "/var/lib/walkdown/data" "listen" "0.0.0.0:9476" "otlp_grpc" "0.0.0.0:4317"
  "tokens" (dict "ingest_file" "../walkdown-tokens/ingest" "read_file" "../walkdown-tokens/read" "admin_file" "../walkdown-tokens/admin"
    "host_secret_file" "../walkdown-tokens/host")
  "remediation" (dict "scheduler" (ternary "kubernetes" "none" $schedules)) }}
{{- if eq .Values.server.allow "repair" }}
{{- $_ := set $config.remediation "on_node" (dict "image" (include "walkdown.imageName" .) "namespace" .Release.Namespace) }}
{{- end }}
{{- if .Values.server.podVerdicts }}
{{- $_ := set $config "pod_verdicts" true }}
{{- end }}
{{- if .Values.server.flows.enabled }}
{{- $_ := set $config "sflow" "0.0.0.0:6343" }}
{{- end }}
{{- $config = mergeOverwrite $config (deepCopy .Values.server.config) }}
{{- if $config.tls }}
{{- fail "give the server's certificate as tls.secret, so that the agents know it too" }}
{{- end }}
{{- if .Values.tls.enabled }}
{{- $_ := set $config "tls" (dict "certificate" "../walkdown-tls/tls.crt" "key" "../walkdown-tls/tls.key") }}
{{- if $config.cluster }}
{{- $_ := set $config.cluster "ca_file" ($config.cluster.ca_file | default "../walkdown-tls/ca.crt") }}
{{- end }}
{{- else }}
{{- $_ := set $config "plain_text" true }}
{{- end }}
{{- if and (gt (int .Values.server.replicas) 1) (not $config.cluster) }}
{{- fail "several replicas need server.config.cluster, or each would see a part of the fleet" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "walkdown.metadata" $own | nindent 2 }}
data:
  server.yml: |
    {{- toYaml $config | nindent 4 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "walkdown.metadata" $own | nindent 2 }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "walkdown.metadata" $own | nindent 2 }}
spec:
  replicas: {{ .Values.server.replicas }}
  serviceName: {{ $name }}-peers
  selector:
    matchLabels:
      {{- include "walkdown.selector" $own | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "walkdown.selector" $own | nindent 8 }}
      annotations:
        checksum/config: {{ toYaml $config | sha256sum }}
    spec:
      serviceAccountName: {{ $name }}-server
      automountServiceAccountToken: {{ or $schedules .Values.server.podVerdicts }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 9476
        runAsGroup: 9476
        fsGroup: 9476
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      {{- include "walkdown.placement" (list . .Values.server) | nindent 6 }}
      containers:
        - name: server
          {{- include "walkdown.image" . | nindent 10 }}
          {{- if $config.cluster }}
          {{- $url := ternary (printf "https://$(POD_NAME).%s:9476" (include "walkdown.peersHost" .)) "http://$(POD_IP):9476" .Values.tls.enabled }}
          args: [serve, --config, /etc/walkdown/server.yml, --advertise, {{ quote $url }}]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          {{- else }}
          args: [serve, --config, /etc/walkdown/server.yml]
          {{- end }}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          ports:
            - {name: http, containerPort: 9476}
            - {name: otlp-grpc, containerPort: 4317}
            - {name: flows, containerPort: 6343, protocol: UDP}
          # It listens once it has read its store back. While /healthz fails, it still answers questions and orders.
          readinessProbe:
            tcpSocket: {port: http}
            timeoutSeconds: 10
          resources: {{ toJson .Values.server.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/walkdown, readOnly: true}
            - {name: tokens, mountPath: /etc/walkdown-tokens, readOnly: true}
            {{- if .Values.tls.enabled }}
            - {name: tls, mountPath: /etc/walkdown-tls, readOnly: true}
            {{- end }}
            - {name: data, mountPath: /var/lib/walkdown}
            - {name: tmp, mountPath: /tmp}
            {{- range .Values.server.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}-server}}
        - {name: tokens, secret: {secretName: {{ include "walkdown.tokens" . | quote }}}}
        {{- if .Values.tls.enabled }}
        - {name: tls, secret: {secretName: {{ include "walkdown.tls" . | quote }}}}
        {{- end }}
        - {name: tmp, emptyDir: {}}
        {{- range .Values.server.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ .Values.server.storage.size | quote }}}}
        {{- with .Values.server.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "walkdown.metadata" $own | nindent 2 }}
  annotations: {{ toJson .Values.server.service.annotations }}
spec:
  type: {{ .Values.server.service.type }}
  selector:
    {{- include "walkdown.selector" $own | nindent 4 }}
  ports:
    - {name: http, port: 9476}
    - {name: otlp-grpc, port: 4317}
---
# Only a headless Service gives each pod a DNS name. A server takes its lease before its probe has passed.
apiVersion: v1
kind: Service
metadata:
  {{- include "walkdown.metadata" (list . "peers") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "walkdown.selector" $own | nindent 4 }}
  ports:
    - {name: http, port: 9476}
{{- if .Values.server.flows.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "walkdown.metadata" (list . "flows") | nindent 2 }}
  annotations: {{ toJson .Values.server.flows.annotations }}
spec:
  type: {{ .Values.server.flows.type }}
  {{- if ne .Values.server.flows.type "ClusterIP" }}
  # An IPFIX exporter is known by its source address.
  externalTrafficPolicy: Local
  {{- end }}
  selector:
    {{- include "walkdown.selector" $own | nindent 4 }}
  ports:
    - {name: sflow, port: 6343, protocol: UDP}
    - {name: ipfix, port: 4739, targetPort: 6343, protocol: UDP}
{{- end }}
{{- end }}
