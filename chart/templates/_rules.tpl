{{/* What the operator may do. docs/security.md says what each permission is for. */}}

{{- define "errand.rules.system" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, update], resourceNames: [errand]}
- {apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: [errand-keys]}
# RBAC cannot limit create to a name.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
{{- end }}

{{/* In each namespace that it serves. */}}
{{- define "errand.rules.served" -}}
- {apiGroups: [errand.dev], resources: [errands], verbs: [get, list, watch]}
- {apiGroups: [errand.dev], resources: [errandruns], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [errand.dev], resources: [errands/status, errandruns/status], verbs: [patch]}
- {apiGroups: [errand.dev], resources: [errands/finalizers, errandruns/finalizers], verbs: [update]}
- {apiGroups: [""], resources: [pods, secrets, configmaps], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [batch], resources: [cronjobs], verbs: [list, watch]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create, patch, delete]}
- {apiGroups: [""], resources: [limitranges, resourcequotas], verbs: [list, watch]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [create, list]}
{{- if (.Values.sets).enabled }}
- {apiGroups: [errand.dev], resources: [errands], verbs: [create, patch]}
{{- end }}
{{- if (.Values.rollouts).afterRollout }}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [list, watch]}
{{- end }}
{{- if (.Values.rollouts).restart }}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, patch]}
{{- end }}
{{- if has "quarks" .Values.dialects }}
- {apiGroups: [quarks.cloudfoundry.org], resources: [quarksjobs], verbs: [get, list, watch, patch]}
- {apiGroups: [quarks.cloudfoundry.org], resources: [quarksjobs/status], verbs: [patch]}
- {apiGroups: [quarks.cloudfoundry.org], resources: [quarksjobs/finalizers], verbs: [update]}
{{- end }}
{{- if has "keptn" .Values.dialects }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch], resourceNames: [6b866dd9.keptn.sh]}
- {apiGroups: [lifecycle.keptn.sh], resources: [keptntasks, keptntaskdefinitions], verbs: [get, list, watch]}
{{- if .Values.keptn.retention }}
- {apiGroups: [lifecycle.keptn.sh], resources: [keptntasks], verbs: [delete]}
{{- end }}
- {apiGroups: [lifecycle.keptn.sh], resources: [keptntasks/status, keptntaskdefinitions/status], verbs: [patch]}
- {apiGroups: [lifecycle.keptn.sh], resources: [keptntasks/finalizers, keptntaskdefinitions/finalizers], verbs: [update]}
{{- end }}
{{- if has "furiko" .Values.dialects }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch], resourceNames: [execution-controller]}
- {apiGroups: [execution.furiko.io], resources: [jobconfigs], verbs: [get, list, watch]}
- {apiGroups: [execution.furiko.io], resources: [jobs], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [execution.furiko.io], resources: [jobconfigs/status, jobs/status], verbs: [patch]}
- {apiGroups: [execution.furiko.io], resources: [jobconfigs/finalizers, jobs/finalizers], verbs: [update]}
{{- end }}
{{- end }}

{{/* On cluster-scoped objects. */}}
{{- define "errand.rules.cluster" -}}
{{- if include "errand.servesPolicies" . }}
- {apiGroups: [errand.dev], resources: [errandpolicies], verbs: [get, list, watch]}
- {apiGroups: [errand.dev], resources: [errandpolicies/status], verbs: [patch]}
{{- end }}
{{- if (.Values.sets).enabled }}
- {apiGroups: [errand.dev], resources: [errandsets], verbs: [get, list, watch]}
- {apiGroups: [errand.dev], resources: [errandsets/status], verbs: [patch]}
- {apiGroups: [errand.dev], resources: [errandsets/finalizers], verbs: [update]}
{{- end }}
{{- if or (include "errand.servesPolicies" .) (.Values.sets).enabled .Values.namespaceSelector (has "quarks" .Values.dialects) (eq (include "errand.podUsers" .) "namespace") }}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
{{- end }}
{{- end }}

{{/* In a dialect's shared namespace. */}}
{{- define "errand.rules.keptn" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch], resourceNames: [6b866dd9.keptn.sh]}
- {apiGroups: [lifecycle.keptn.sh], resources: [keptntaskdefinitions], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
{{- end }}

{{- define "errand.rules.furiko" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch], resourceNames: [execution-controller]}
- {apiGroups: [""], resources: [configmaps, secrets], verbs: [list, watch]}
- {apiGroups: [""], resources: [configmaps, secrets], verbs: [get], resourceNames: [execution-dynamic-config]}
{{- end }}

{{/* A role and its binding to the operator: (list root purpose namespace). Cluster-wide if the namespace is "". */}}
{{- define "errand.grant" -}}
{{- $root := index . 0 }}
{{- $purpose := index . 1 }}
{{- $namespace := index . 2 }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $name := printf "%s:%s" (include "errand.uniqueName" $root) $purpose }}
{{- $metadata := dict "name" $name "labels" (include "errand.labels" $root | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
{{- with include (printf "errand.rules.%s" $purpose) $root | trim }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- nindent 2 . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - kind: ServiceAccount
    name: {{ $root.Values.serviceAccount.name | quote }}
    namespace: {{ $root.Release.Namespace | quote }}
{{- end }}
{{- end }}
