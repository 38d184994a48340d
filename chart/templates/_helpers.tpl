{{/* Objects in the release's namespace are all named errand: it has one Lease, so it can hold one install. */}}
{{/* Objects elsewhere are named after that namespace, so that installs never share one. */}}
{{- define "errand.uniqueName" -}}
errand:{{ .Release.Namespace }}
{{- end }}

{{- define "errand.selector" -}}
app.kubernetes.io/name: errand
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "errand.labels" -}}
{{ include "errand.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "errand.metadata" -}}
name: errand
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "errand.labels" . | nindent 2 }}
{{- end }}

{{- define "errand.image" -}}
{{- $released := index $.Chart.Annotations "errand.dev/image-digest" }}
{{- with .Values.image }}
{{- if .digest }}{{ .repository }}@{{ .digest }}
{{- else if kindIs "float64" .tag }}{{ .repository }}:{{ int64 .tag }}
{{- else if and $released (not .tag) }}{{ .repository }}@{{ $released }}
{{- else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}
{{- end }}
{{- end }}
{{- end }}

{{/* Where a dialect keeps what all namespaces share. With named namespaces, nothing is granted in one not named. */}}
{{- define "errand.sharedNamespace" -}}
{{- $root := index . 0 }}
{{- $dialect := index . 1 }}
{{- $usual := ternary (printf "%s-system" $dialect) $root.Release.Namespace (empty $root.Values.namespaces) }}
{{- (get $root.Values $dialect).namespace | default $usual }}
{{- end }}

{{/* Reading namespaces takes a ClusterRole, so it is chosen only where there is one and something to read. */}}
{{- define "errand.podUsers" -}}
{{- $openShift := .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
{{- if .Values.podUsers }}{{ .Values.podUsers }}
{{- else if or .Values.namespaceSelector (has "quarks" .Values.dialects) }}namespace
{{- else if .Values.namespaces }}{{ ternary "cluster" "fixed" $openShift }}
{{- else if or $openShift (has "keptn" .Values.dialects) (include "errand.userRanges" .) }}namespace
{{- else }}fixed
{{- end }}
{{- end }}

{{/* Empty unless a namespace of the cluster has a range of users. */}}
{{- define "errand.userRanges" -}}
{{- range (lookup "v1" "Namespace" "" "").items }}
{{- get (.metadata.annotations | default dict) "openshift.io/sa.scc.uid-range" }}
{{- end }}
{{- end }}

{{/* Continues the labels with which errand.metadata ends. */}}
{{- define "errand.moreLabels" -}}
{{- with . }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* Empty if the release would have no cluster-scoped object, and so needs no right to make one. */}}
{{- define "errand.isClusterScoped" -}}
{{- $needsClusterRole := or (not .Values.namespaces) (eq (include "errand.podUsers" .) "namespace") .Values.namespaceSelector (has "quarks" .Values.dialects) (.Values.server).enabled (.Values.sets).enabled }}
{{- if or .Values.crds.install .Values.rbac.aggregate .Values.admissionPolicy.enabled (and .Values.rbac.create $needsClusterRole) }}true{{ end }}
{{- end }}

{{/* Empty if off. Roles that are not the chart's may lack the right to read policies, and every run would then wait. */}}
{{- define "errand.servesPolicies" -}}
{{- $value := (.Values.policies).enabled }}
{{- if ternary $value (and .Values.rbac.create (include "errand.isClusterScoped" .)) (kindIs "bool" $value) }}true{{ end }}
{{- end }}

{{/* Empty if off. */}}
{{- define "errand.checksNames" -}}
{{- $value := .Values.admissionPolicy.names }}
{{- if ternary $value (include "errand.isClusterScoped" .) (kindIs "bool" $value) }}true{{ end }}
{{- end }}
