{{- if .Values.rbac.aggregate }}
{{- $access := dict "view" (list "get" "list" "watch") "edit" (list "create" "update" "patch" "delete" "deletecollection") }}
{{- range $role, $verbs := $access }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "errand.uniqueName" $ }}:{{ $role }}
  labels:
    {{- include "errand.labels" $ | nindent 4 }}
    # Kubernetes passes view on to edit, and edit on to admin.
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  {{- range include "errand.crds" $ | fromYamlArray }}
  {{- /* A set names other tenants and how they stand. */}}
  {{- if or (eq .spec.scope "Namespaced") (and (eq $role "view") (ne .spec.names.kind "ErrandSet")) }}
  - {apiGroups: [{{ .spec.group }}], resources: [{{ .spec.names.plural }}], verbs: {{ toJson $verbs }}}
  {{- end }}
  {{- end }}
  {{- if eq $role "edit" }}
  - {apiGroups: [errand.dev], resources: [errands], verbs: [start, cancel, logs]}
  {{- end }}
{{- end }}
{{- end }}
