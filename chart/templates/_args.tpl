{{/* The flags of `errand operator`, by name. An empty one is left out. */}}
{{- define "errand.flags" -}}
{{- $selector := list }}
{{- range $label, $value := .Values.namespaceSelector }}
{{- $selector = append $selector (printf "%s=%s" $label $value) }}
{{- end }}
{{- $resources := list }}
{{- range $list, $quantities := (.Values.collector | default dict).resources }}
{{- range $name, $quantity := $quantities }}
{{- $resources = append $resources (printf "%s.%s=%v" $list $name $quantity) }}
{{- end }}
{{- end }}
system-namespace: {{ .Release.Namespace | quote }}
collector-image: {{ include "errand.image" . | quote }}
collector-pull-policy: {{ .Values.image.pullPolicy | quote }}
collector-resources: {{ join "," $resources | quote }}
image-mirror: {{ .Values.imageMirror | default "" | quote }}
pod-users: {{ include "errand.podUsers" . | quote }}
namespaces: {{ join "," .Values.namespaces | quote }}
namespace-selector: {{ join "," $selector | quote }}
dialects: {{ join "," .Values.dialects | quote }}
{{- /* With --reuse-values from an older release, this map is absent. */}}
scheduling-gates: {{ (.Values.rollouts).gates | default false | ternary "on" "off" | quote }}
after-rollout: {{ (.Values.rollouts).afterRollout | default false | ternary "on" "off" | quote }}
policies: {{ include "errand.servesPolicies" . | empty | ternary "off" "on" | quote }}
sets: {{ (.Values.sets).enabled | default false | ternary "on" "off" | quote }}
http-port: {{ .Values.httpPort | quote }}
lease-duration: {{ .Values.leaseDuration | quote }}
log-level: {{ .Values.logLevel | quote }}
{{- if (.Values.archive).urlSecret }}
archive-retention: {{ .Values.archive.retention | default "" | quote }}
{{- end }}
{{- if (.Values.server).enabled }}
server-url: {{ .Values.server.url | default "" | quote }}
{{- end }}
{{- if include "errand.channelsSecret" . }}
channels: /etc/errand/channels.yaml
{{- end }}
{{- if has "quarks" .Values.dialects }}
monitored-id: {{ .Values.quarks.monitoredID | quote }}
merge-window: {{ .Values.quarks.mergeWindow | quote }}
{{- end }}
{{- if has "keptn" .Values.dialects }}
keptn-namespace: {{ include "errand.sharedNamespace" (list . "keptn") | quote }}
{{- with .Values.keptn }}
keptn-images: {{ .images | quote }}
keptn-deno-image: {{ .denoImage | quote }}
keptn-python-image: {{ .pythonImage | quote }}
keptn-wait: {{ .wait | quote }}
keptn-retention: {{ .retention | quote }}
keptn-channel: {{ .channel | quote }}
keptn-task-name-label: {{ .taskNameLabel | ternary "on" "off" | quote }}
{{- end }}
{{- end }}
{{- if has "furiko" .Values.dialects }}
furiko-namespace: {{ include "errand.sharedNamespace" (list . "furiko") | quote }}
{{- end }}
{{- end }}

{{/* The name of the Secret that holds the channels, if there are any. */}}
{{- define "errand.channelsSecret" -}}
{{ if .Values.channels }}errand{{ else }}{{ .Values.channelsSecret }}{{ end }}
{{- end }}

{{/* As OTEL_EXPORTER_OTLP_HEADERS takes them. */}}
{{- define "errand.otlpHeaders" -}}
{{- $pairs := list }}
{{- range $name, $value := .Values.otlp.headers }}
{{- $pairs = append $pairs (printf "%s=%s" $name (urlquery $value | replace "+" "%20")) }}
{{- end }}
{{- join "," $pairs }}
{{- end }}

{{- define "errand.env" -}}
{{- with .Values.otlp }}
{{- if .endpoint }}
- {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote .endpoint }}}
- {name: OTEL_EXPORTER_OTLP_PROTOCOL, value: {{ quote .protocol }}}
- {name: OTEL_METRICS_EXPORTER, value: {{ ternary "otlp" "none" .metrics }}}
- {name: OTEL_TRACES_EXPORTER, value: {{ ternary "otlp" "none" .traces }}}
{{- end }}
{{- if or .headers .headersSecret }}
- name: OTEL_EXPORTER_OTLP_HEADERS
  valueFrom:
    secretKeyRef: {name: {{ .headersSecret | default "errand" | quote }}, key: otlp-headers}
{{- end }}
{{- end }}
{{- include "errand.archiveEnv" . }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}
