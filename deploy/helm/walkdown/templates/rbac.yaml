{{- $allow := .Values.server.allow }}
{{- if and .Values.server.enabled (or (ne $allow "none") .Values.server.podVerdicts) }}
{{- $role := printf "%s-%s" (include "walkdown.name" .) .Release.Namespace }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $role }}}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  {{- if has $allow (list "cordon" "drain" "repair") }}
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  {{- end }}
  {{- if has $allow (list "drain" "repair") }}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  {{- end }}
  {{- if .Values.server.podVerdicts }}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [batch], resources: [jobs], verbs: [patch]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs, mpijobs, jaxjobs, tfjobs], verbs: [patch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $role }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "walkdown.name" . }}-server, namespace: {{ .Release.Namespace | quote }}}
{{- if eq $allow "repair" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "walkdown.metadata" (list . "repair") | nindent 2 }}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "walkdown.metadata" (list . "repair") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "walkdown.name" . }}-repair}
subjects:
  - {kind: ServiceAccount, name: {{ include "walkdown.name" . }}-server, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
{{- end }}
