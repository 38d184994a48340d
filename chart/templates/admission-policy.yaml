{{- if or .Values.admissionPolicy.enabled (include "errand.checksNames" .) }}
{{- $account := printf "system:serviceaccount:%s" .Release.Namespace }}
{{- $server := ternary (printf "%s:errand-server" $account) "" ((.Values.server).enabled | default false) }}
{{- $policies := .Files.Get (printf "files/admission/%s.yaml" (.Values.admissionPolicy.enabled | default false | ternary "enabled" "names"))
  | replace "<install>" .Release.Namespace
  | replace "<operator>" (printf "%s:%s" $account .Values.serviceAccount.name)
  | replace "<server>" $server }}
{{- range fromYamlArray $policies }}
{{- if or ($.Values.sets).enabled (not (contains "errandsets" (toJson .spec.matchConstraints))) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .name }}
  labels: {{- include "errand.labels" $ | nindent 4 }}
spec: {{- toYaml .spec | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  labels: {{- include "errand.labels" $ | nindent 4 }}
spec:
  policyName: {{ .name }}
  validationActions: {{ toJson $.Values.admissionPolicy.validationActions }}
  # Only where this install serves: elsewhere it would refuse the runs of another install's operator.
  matchResources:
    namespaceSelector:
      matchLabels: {{ $.Values.namespaceSelector | default dict | toJson }}
      {{- with $.Values.namespaces }}
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
      {{- end }}
{{- end }}
{{- end }}
{{- end }}
