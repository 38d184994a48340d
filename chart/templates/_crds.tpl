{{/* The CRDs of the dialects that are served, as a list. */}}
{{- define "errand.crds" -}}
{{- range $dialect := prepend (.Values.dialects | default list) "errand" }}
{{- range $path, $_ := $.Files.Glob (printf "files/crds/%s/*.yaml" $dialect) }}
{{- /* A policy that could be applied, but that nothing served, would be a freeze that does not hold. */}}
{{- $isOff := or (and (contains "errandpolicies" $path) (not (include "errand.servesPolicies" $))) (and (contains "errandsets" $path) (not ($.Values.sets).enabled)) }}
{{- if not $isOff }}
- {{ $.Files.Get $path | fromYaml | toJson }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* "true" if the CRD is for this release to write: (list root crd). Fails on one that an old operator left. */}}
{{- define "errand.managesCrd" -}}
{{- $root := index . 0 }}
{{- $crd := index . 1 }}
{{- $live := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $marks := dig "metadata" "annotations" dict $live }}
{{- $owner := printf "%s/%s" (get $marks "meta.helm.sh/release-namespace") (get $marks "meta.helm.sh/release-name") }}
{{- if or (not $live) $root.Values.crds.adopt (eq $owner (printf "%s/%s" $root.Release.Namespace $root.Release.Name)) -}}
true
{{- else if and (include "errand.keepsState" $crd) (not (include "errand.keepsState" $live)) }}
{{- fail (printf "The CRD %s is another operator's: it has no status.errand. Stop that operator, then either run `errand takeover` for its dialect, or let this release replace the schema with %s. Both keep the stored objects; deleting the CRD would not" $crd.metadata.name (include "errand.adoptFlags" $root)) }}
{{- end }}
{{- end }}

{{/*
The flags that make the running Helm take the CRDs over. Helm 4 must force conflicts, which it can only on the server
side, and it applies a release that Helm 3 made on the client side unless told.
*/}}
{{- define "errand.adoptFlags" -}}
--set crds.adopt=true --take-ownership
{{- if not (hasPrefix "v3." .Capabilities.HelmVersion.Version) }} --server-side=true --force-conflicts{{ end }}
{{- end }}

{{- define "errand.keepsState" -}}
{{- range .spec.versions }}
{{- if and .storage (dig "schema" "openAPIV3Schema" "properties" "status" "properties" "errand" "" .) }}true{{ end }}
{{- end }}
{{- end }}
