{{- define "errand.archiveEnv" -}}
{{- with (.Values.archive).urlSecret }}
- name: ERRAND_ARCHIVE_URL
  valueFrom:
    secretKeyRef: {name: {{ quote . }}, key: {{ $.Values.archive.urlKey | default "url" | quote }}}
{{- if $.Values.archive.caSecret }}
- {name: PGSSLROOTCERT, value: /etc/errand-archive/ca.crt}
{{- end }}
{{- end }}
{{- end }}

{{/* The archive's CA as lists of volumes and mounts, which are empty if there is none. */}}
{{- define "errand.archiveCa" -}}
{{- if and (.Values.archive).urlSecret .Values.archive.caSecret }}
volumes:
  - name: archive-ca
    secret:
      secretName: {{ quote .Values.archive.caSecret }}
      items: [{key: {{ .Values.archive.caKey | default "ca.crt" | quote }}, path: ca.crt}]
mounts: [{name: archive-ca, mountPath: /etc/errand-archive, readOnly: true}]
{{- else }}
{volumes: [], mounts: []}
{{- end }}
{{- end }}

{{/* Another name label, or the operator's Deployment, Service and budget would select the server's pods too. */}}
{{- define "errand.serverSelector" -}}
{{- merge (dict "app.kubernetes.io/name" "errand-server") (include "errand.selector" . | fromYaml) | toYaml }}
{{- end }}

{{/* (list root annotations) */}}
{{- define "errand.serverMetadata" -}}
{{- $root := index . 0 -}}
name: errand-server
namespace: {{ $root.Release.Namespace | quote }}
labels: {{- merge (include "errand.serverSelector" $root | fromYaml) (include "errand.labels" $root | fromYaml) | toYaml | nindent 2 }}
{{- with index . 1 }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "errand.serverEnv" -}}
{{- include "errand.archiveEnv" . }}
{{- if (.Values.server.oidc).issuer }}
- name: ERRAND_SESSION_KEY
  valueFrom:
    secretKeyRef: {name: {{ quote .Values.server.oidc.secret }}, key: session-key}
- name: ERRAND_OIDC_CLIENT_SECRET
  valueFrom:
    secretKeyRef: {name: {{ quote .Values.server.oidc.secret }}, key: client-secret, optional: true}
{{- end }}
{{- with .Values.server.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* What the server may do in each namespace that it serves. It reads no Secret, and writes only ErrandRuns. */}}
{{- define "errand.rules.server" -}}
- {apiGroups: [errand.dev], resources: [errands], verbs: [get, list, watch, start, cancel, approve, override]}
- {apiGroups: [errand.dev], resources: [errandruns], verbs: [get, list, watch, create, patch]}
- {apiGroups: [""], resources: [pods], verbs: [list]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
# For the script that an approver is shown, and the days that a schedule excepts.
- {apiGroups: [""], resources: [configmaps], verbs: [get]}
{{- if has "quarks" .Values.dialects }}
- {apiGroups: [quarks.cloudfoundry.org], resources: [quarksjobs], verbs: [get, list, watch]}
{{- end }}
{{- if has "keptn" .Values.dialects }}
- {apiGroups: [lifecycle.keptn.sh], resources: [keptntasks, keptntaskdefinitions], verbs: [get, list, watch]}
{{- end }}
{{- if has "furiko" .Values.dialects }}
- {apiGroups: [execution.furiko.io], resources: [jobconfigs, jobs], verbs: [get, list, watch]}
{{- end }}
{{- end }}

{{/* In the release's namespace, where each person's session is a Lease. */}}
{{- define "errand.rules.server-sessions" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, delete]}
{{- end }}

{{- define "errand.rules.server-cluster" -}}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
{{- if include "errand.servesPolicies" . }}
- {apiGroups: [errand.dev], resources: [errandpolicies], verbs: [list]}
{{- end }}
{{- if (.Values.sets).enabled }}
- {apiGroups: [errand.dev], resources: [errandsets], verbs: [get, list]}
{{- end }}
{{- end }}

{{/* The archive keeps each run under the UID of its namespace. A Role can grant this for its own namespace. */}}
{{- define "errand.rules.archive" -}}
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
{{- end }}
