# A pod's token names the node that it runs on, and a VinoHost is named after its node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: vino-agent-own-host
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [airship.airshipit.org]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [vinohosts/status]
  matchConditions:
    # Any account of the runtime namespace, since a DaemonSet template can name its own.
    - name: agents
      expression: request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')
  validations:
    - expression: >-
        object.metadata.name in request.userInfo.?extra['authentication.kubernetes.io/node-name'].orValue([])
      message: an agent may write only the status of the node that its pod runs on
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: vino-agent-own-host
spec:
  policyName: vino-agent-own-host
  validationActions: [Deny]
