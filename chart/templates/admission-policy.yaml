{{- if .Values.admissionPolicy.enabled }}
{{- $name := printf "%s.errand.dev" .Release.Namespace }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "errand.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [errand.dev], apiVersions: ["*"], resources: [errandruns], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
    # The operator forges an approval in a dry run, to see that this policy is in force.
    - name: not-the-operator
      expression: >-
        request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:{{ .Values.serviceAccount.name }}' ||
        (request.operation == 'CREATE' && has(object.spec.approvals))
  variables:
    - name: errand
      expression: "(object == null ? oldObject : object).spec.errand"
    - name: rights
      expression: authorizer.group('errand.dev').resource('errands').namespace(request.namespace).name(variables.errand)
    # Deleting an Errand ends its runs, so that right covers these too. The garbage collector has it.
    - name: mayDeleteErrand
      expression: variables.rights.check('delete').allowed()
    # The server has asked RBAC about the person whom it names.
    - name: namesAnyone
      expression: {{ if (.Values.server).enabled }}request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:errand-server'{{ else }}"false"{{ end }}
    - name: approvals
      expression: "object == null ? [] : object.spec.?approvals.orValue([])"
    - name: newApprovals
      expression: "request.operation == 'UPDATE' ? size(variables.approvals) - size(oldObject.spec.?approvals.orValue([])) : 0"
    - name: approver
      expression: "variables.newApprovals > 0 ? variables.approvals[size(variables.approvals) - 1].by : ''"
    - name: rejects
      expression: request.operation == 'UPDATE' && has(object.spec.rejectedBy) && !has(oldObject.spec.rejectedBy)
  validations:
    # The operator looks for these words.
    - expression: request.operation != 'CREATE' || !(has(object.spec.approvals) || has(object.spec.rejectedBy))
      message: a new run may carry no approvals
    - expression: (variables.newApprovals <= 0 && !variables.rejects) || variables.rights.check('approve').allowed()
      messageExpression: "'approving or rejecting a run needs the verb approve on Errand ' + variables.errand"
      reason: Forbidden
    - expression: >-
        variables.newApprovals <= 0 ||
        (variables.newApprovals == 1 && (variables.namesAnyone || variables.approver == request.userInfo.username))
      messageExpression: "'add one approval at a time, by your user name, ' + request.userInfo.username"
    - expression: variables.newApprovals <= 0 || variables.approver != object.spec.?requestedBy.orValue('')
      message: whoever asked for a run cannot approve it
      reason: Forbidden
    - expression: "!variables.rejects || variables.namesAnyone || object.spec.rejectedBy == request.userInfo.username"
      messageExpression: "'spec.rejectedBy must be your user name, ' + request.userInfo.username"
    - expression: >-
        object == null || !has(object.spec.canceledBy) || (oldObject != null && has(oldObject.spec.canceledBy)) ||
        (object.spec.cancel && (oldObject == null || !oldObject.spec.cancel) &&
         (variables.namesAnyone || object.spec.canceledBy == request.userInfo.username))
      messageExpression: "'spec.canceledBy is set together with cancel, to your user name, ' + request.userInfo.username"
    - expression: >-
        request.operation != 'CREATE' || !object.spec.?overrideFreeze.orValue(false) ||
        variables.rights.check('override').allowed()
      messageExpression: "'overriding a freeze needs the verb override on Errand ' + variables.errand"
      reason: Forbidden
    - expression: request.operation != 'CREATE' || variables.rights.check('start').allowed()
      messageExpression: "'starting a run needs the verb start on Errand ' + variables.errand"
      reason: Forbidden
    - expression: >-
        request.operation != 'CREATE' || variables.namesAnyone ||
        object.spec.?requestedBy.orValue('') == request.userInfo.username
      messageExpression: "'spec.requestedBy must be your user name, ' + request.userInfo.username"
    - expression: >-
        request.operation != 'UPDATE' || object.spec.cancel == oldObject.spec.cancel ||
        variables.rights.check('cancel').allowed()
      messageExpression: "'canceling a run needs the verb cancel on Errand ' + variables.errand"
      reason: Forbidden
    - expression: >-
        request.operation != 'DELETE' || oldObject.?status.?finishTime.hasValue() ||
        variables.rights.check('cancel').allowed() || variables.mayDeleteErrand
      messageExpression: "'deleting an unfinished run needs the verb cancel on Errand ' + variables.errand"
      reason: Forbidden
    - expression: >-
        request.operation == 'DELETE' || ['errand.dev/trigger', 'errand.dev/errand-uid'].all(key,
          object.metadata.?annotations[?key].orValue('') ==
          (oldObject == null ? '' : oldObject.metadata.?annotations[?key].orValue('')))
      message: only the operator sets the annotations errand.dev/trigger and errand.dev/errand-uid; leave them out
    # Whoever holds the name of a triggered run keeps that run from being made.
    - expression: request.operation != 'CREATE' || !object.metadata.name.matches('-[0-9]+-[0-9a-f]{6}$')
      message: names that end in -<number>-<six hex digits> are kept for triggered runs; use metadata.generateName
    # A new owner can cancel a run by being deleted, and a run without its finalizer can go unrecorded.
    - expression: >-
        request.operation != 'UPDATE' || variables.mayDeleteErrand ||
        (object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
         object.metadata.?finalizers == oldObject.metadata.?finalizers)
      messageExpression: "'changing the owners or finalizers of a run needs the verb delete on Errand ' + variables.errand"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: restart.{{ $name }}
  labels: {{- include "errand.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [errand.dev], apiVersions: ["*"], resources: [errands], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: restarts
      expression: has(object.spec.restart) || object.spec.?steps.orValue([]).exists(step, has(step.restart))
    - name: spec-is-written
      expression: oldObject == null || object.spec != oldObject.spec
  variables:
    - name: lists
      expression: "[object.spec.?restart.orValue([])] + object.spec.?steps.orValue([]).map(step, step.?restart.orValue([]))"
  validations:
    {{- range $kind := list "Deployment" "StatefulSet" "DaemonSet" }}
    - expression: >-
        !variables.lists.exists(each, each.exists(workload, workload.kind == '{{ $kind }}')) ||
        authorizer.group('apps').resource('{{ lower $kind }}s').namespace(request.namespace).check('patch').allowed()
      message: an Errand that restarts a {{ $kind }} needs the verb patch on {{ lower $kind }}s in its namespace
      reason: Forbidden
    {{- end }}
{{- range $policy := list $name (printf "restart.%s" $name) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $policy }}
  labels: {{- include "errand.labels" $ | nindent 4 }}
spec:
  policyName: {{ $policy }}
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
