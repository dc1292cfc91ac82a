{{/* `walkdown doctor` knows the agents' DaemonSet by the word in its name. The limit leaves room for a StatefulSet's suffixes. */}}
{{- define "walkdown.name" -}}
{{- if and (contains "walkdown" .Release.Name) (le (len .Release.Name) 44) -}}
{{ .Release.Name }}
{{- else -}}
{{ .Release.Name | trunc 35 | trimSuffix "-" }}-walkdown
{{- end -}}
{{- end -}}

{{- define "walkdown.tokens" -}}
{{ .Values.tokensSecret | default (printf "%s-tokens" (include "walkdown.name" .)) }}
{{- end -}}

{{- define "walkdown.tls" -}}
{{ .Values.tls.secret | default (printf "%s-tls" (include "walkdown.name" .)) }}
{{- end -}}

{{- define "walkdown.serverHost" -}}
{{ include "walkdown.name" . }}-server.{{ .Release.Namespace }}.svc
{{- end -}}

{{- define "walkdown.peersHost" -}}
{{ include "walkdown.name" . }}-peers.{{ .Release.Namespace }}.svc
{{- end -}}

{{/* These two take a list of the root and a component. */}}
{{- define "walkdown.selector" -}}
app.kubernetes.io/name: walkdown
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "walkdown.metadata" -}}
name: {{ include "walkdown.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "walkdown.selector" . | nindent 2 }}
{{- end -}}

{{- define "walkdown.imageName" -}}
{{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) }}
{{- end -}}

{{- define "walkdown.image" -}}
image: {{ include "walkdown.imageName" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end -}}

{{/* Takes a list of the root and a component's values. */}}
{{- define "walkdown.placement" -}}
imagePullSecrets: {{ toJson (first .).Values.image.pullSecrets }}
{{- range $key, $value := pick (last .) "tolerations" "nodeSelector" "affinity" "priorityClassName" "runtimeClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end -}}
