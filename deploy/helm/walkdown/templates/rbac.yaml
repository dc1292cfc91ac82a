{{- $allow := .Values.server.allow }}
{{- if and .Values.server.enabled (ne $allow "none") }}
{{- $role := printf "%s-%s" (include "walkdown.name" .) .Release.Namespace }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $role }}}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  {{- if has $allow (list "cordon" "drain") }}
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  {{- end }}
  {{- if eq $allow "drain" }}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $role }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "walkdown.name" . }}-server, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
