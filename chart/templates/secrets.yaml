{{- if and .Values.channels .Values.channelsSecret }}
{{- fail "Set channels or channelsSecret, not both" }}
{{- end }}
{{- if and (or (.Values.server).senders (.Values.server).sendersSecret) (not .Values.server.enabled) }}
{{- fail "Webhooks come in through the server. Set server.enabled, or remove the senders" }}
{{- end }}
{{- if and .Values.otlp.headers .Values.otlp.headersSecret }}
{{- fail "Set otlp.headers or otlp.headersSecret, not both" }}
{{- end }}
{{- if or .Values.channels .Values.otlp.headers }}
apiVersion: v1
kind: Secret
metadata: {{- include "errand.metadata" . | nindent 2 }}
data:
  {{- with .Values.channels }}
  channels.yaml: {{ toJson . | b64enc }}
  {{- end }}
  {{- with include "errand.otlpHeaders" . }}
  otlp-headers: {{ b64enc . }}
  {{- end }}
{{- end }}
