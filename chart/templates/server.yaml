{{- if (.Values.server).enabled }}
{{- $server := .Values.server }}
{{- $ca := include "errand.archiveCa" . | fromYaml }}
{{- $oidc := $server.oidc | default dict }}
{{- if and $oidc.issuer (not (and $server.url $oidc.clientId $oidc.secret)) }}
{{- fail "server.oidc.issuer also needs server.url, server.oidc.clientId and server.oidc.secret" }}
{{- end }}
{{- if eq .Values.serviceAccount.name "errand-server" }}
{{- fail "errand-server is the server's own account. Give serviceAccount.name another name" }}
{{- end }}
{{- if and $server.senders $server.sendersSecret }}
{{- fail "Set server.senders or server.sendersSecret, not both" }}
{{- end }}
{{- $selector := include "errand.serverSelector" . | fromYaml }}
{{- $metadata := include "errand.serverMetadata" (list . dict) | fromYaml }}
{{- $labels := $metadata.labels }}
{{- $flags := dict "listen" ":8080" "url" $server.url "log-level" .Values.logLevel "rate-limit" (int $server.rateLimit) }}
{{- $_ := set $flags "namespaces" (join "," .Values.namespaces) }}
{{- $_ = set $flags "dialects" (join "," .Values.dialects) }}
{{- $_ = set $flags "token-audiences" (join "," $server.tokenAudiences) }}
{{- $_ = set $flags "trusted-proxies" (join "," $server.trustedProxies) }}
{{- $volumes := concat ($server.extraVolumes | default list) $ca.volumes }}
{{- $mounts := concat ($server.extraVolumeMounts | default list) $ca.mounts }}
{{- with ternary $server.sendersSecret "errand-server" (empty $server.senders) }}
{{- $items := list (dict "key" "senders.yaml" "path" "senders.yaml") }}
{{- $volumes = append $volumes (dict "name" "senders" "secret" (dict "secretName" . "items" $items)) }}
{{- $mounts = append $mounts (dict "name" "senders" "mountPath" "/etc/errand-senders" "readOnly" true) }}
{{- $_ = set $flags "senders" "/etc/errand-senders/senders.yaml" }}
{{- end }}
{{- if $oidc.issuer }}
{{- $_ = set $flags "oidc-scopes" (join "," $oidc.scopes) }}
{{- $_ = set $flags "session-duration" $oidc.sessionDuration }}
{{- range $field := list "issuer" "clientId" "clientAuth" "usernameClaim" "usernamePrefix" "groupsClaim" "groupsPrefix" "groupsFilter" "assumeEmailVerified" }}
{{- $_ = set $flags (printf "oidc-%s" (kebabcase $field)) (get $oidc $field) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- toYaml $metadata | nindent 2 }}
{{- with $server.senders }}
---
apiVersion: v1
kind: Secret
metadata: {{- toYaml $metadata | nindent 2 }}
data:
  senders.yaml: {{ toJson . | b64enc }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "errand.serverMetadata" (list . ($server.service).annotations) | nindent 2 }}
spec:
  selector: {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  replicas: {{ $server.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (dict) $labels (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: errand-server
      automountServiceAccountToken: true
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- toYaml $selector | nindent 14 }}
      containers:
        - name: server
          image: {{ include "errand.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [errand, server]
          args:
            {{- range $flag, $value := $flags }}
            {{- if $value }}
            - {{ printf "--%s=%v" $flag $value | quote }}
            {{- end }}
            {{- end }}
            {{- range $claim, $values := ternary $oidc.requiredClaims dict (not (empty $oidc.issuer)) }}
            {{- range ternary $values (list $values) (kindIs "slice" $values) }}
            - {{ printf "--oidc-required-claim=%s=%v" $claim . | quote }}
            {{- end }}
            {{- end }}
            {{- range $server.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with include "errand.serverEnv" . | trim }}
          env: {{- nindent 12 . }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          lifecycle:
            # A proxy goes on sending requests until it hears that the pod is ending.
            preStop:
              sleep: {seconds: 5}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml $server.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with $mounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with $volumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
