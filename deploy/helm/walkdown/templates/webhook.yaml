{{- if .Values.webhook.enabled }}
{{- $own := list . "webhook" }}
{{- $name := printf "%s-webhook" (include "walkdown.name" .) }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- if not $kept }}
{{- $made := genSelfSignedCert $name (list "127.0.0.1") (list (printf "%s.%s.svc" $name .Release.Namespace)) 3650 }}
{{- $kept = dict "tls.crt" (b64enc $made.Cert) "tls.key" (b64enc $made.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "walkdown.metadata" $own | nindent 2 }}
data: {{ toJson $kept }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "walkdown.metadata" $own | nindent 2 }}
spec:
  replicas: {{ .Values.webhook.replicas }}
  selector:
    matchLabels:
      {{- include "walkdown.selector" $own | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "walkdown.selector" $own | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 9476, runAsGroup: 9476, seccompProfile: {type: RuntimeDefault}}
      {{- include "walkdown.placement" (list . .Values.webhook) | nindent 6 }}
      containers:
        - name: webhook
          {{- include "walkdown.image" . | nindent 10 }}
          args:
            - hook
            - admission
            - --certificate=/etc/walkdown-tls/tls.crt
            - --key=/etc/walkdown-tls/tls.key
            {{- if .Values.webhook.check }}
            - {{ printf "--image=%s" (include "walkdown.imageName" .) | quote }}
            {{- end }}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          ports: [{name: https, containerPort: 9478}]
          readinessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
          resources: {{ toJson .Values.webhook.resources }}
          volumeMounts: [{name: tls, mountPath: /etc/walkdown-tls, readOnly: true}]
      volumes: [{name: tls, secret: {secretName: {{ $name }}}}]
---
apiVersion: v1
kind: Service
metadata:
  {{- include "walkdown.metadata" $own | nindent 2 }}
spec:
  selector:
    {{- include "walkdown.selector" $own | nindent 4 }}
  ports: [{name: https, port: 443, targetPort: https}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: {{ $name }}-{{ .Release.Namespace }}}
webhooks:
  - name: pods.walkdown.internal
    clientConfig:
      service: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}, path: /admit}
      caBundle: {{ get $kept "tls.crt" }}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    namespaceSelector: {{ toJson .Values.webhook.namespaceSelector }}
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: None
    admissionReviewVersions: [v1]
{{- end }}
