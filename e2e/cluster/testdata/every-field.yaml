# A DaemonSet with a random valid value in every field that its pod can have.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  labels: { {{ word }}: {{ word }} }
  annotations: { {{ word }}: {{ word }} }
spec:
  minReadySeconds: {{ number }}
  revisionHistoryLimit: {{ number }}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: {{ number }} }}
  template:
    metadata:
      labels: { {{ word }}: {{ word }} }
      annotations: { {{ word }}: {{ word }} }
    spec:
      {{- $host := flip }}{{ $account := word }}{{ $claim := word }}{{ $disk := word }}{{ $data := word }}
      hostNetwork: {{ $host }}
      hostPID: {{ $host }}
      hostIPC: {{ $host }}
      hostUsers: true
      shareProcessNamespace: {{ not $host }}
      restartPolicy: Always
      terminationGracePeriodSeconds: {{ number }}
      dnsPolicy: {{ pick "Default" "None" "ClusterFirstWithHostNet" }}
      dnsConfig: {nameservers: [192.0.2.{{ number }}], searches: [{{ word }}], options: [{name: {{ word }}, value: {{ word }} }]}
      nodeSelector: { {{ word }}: {{ word }} }
      nodeName: {{ word }}
      serviceAccountName: {{ $account }}
      serviceAccount: {{ $account }}
      automountServiceAccountToken: {{ flip }}
      imagePullSecrets: [{name: {{ word }} }]
      hostname: {{ word }}
      subdomain: {{ word }}
      setHostnameAsFQDN: {{ flip }}
      hostAliases: [{ip: 192.0.2.{{ number }}, hostnames: [{{ word }}]}]
      schedulerName: {{ word }}
      schedulingGates: [{name: {{ word }} }]
      readinessGates: [{conditionType: {{ word }} }]
      priorityClassName: {{ word }}
      priority: {{ number }}
      preemptionPolicy: {{ pick "Never" "PreemptLowerPriority" }}
      runtimeClassName: {{ word }}
      enableServiceLinks: {{ flip }}
      os: {name: linux}
      overhead: {cpu: {{ number }}m}
      resources: {limits: {memory: {{ number }}Gi}}
      resourceClaims: [{name: {{ $claim }}, resourceClaimName: {{ word }} }]
      tolerations: [{key: {{ word }}, operator: Equal, value: {{ word }}, effect: NoExecute, tolerationSeconds: {{ number }} }]
      topologySpreadConstraints:
        - {maxSkew: {{ number }}, topologyKey: {{ word }}, whenUnsatisfiable: {{ pick "DoNotSchedule" "ScheduleAnyway" }} }
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: {{ word }}, operator: {{ pick "In" "NotIn" }}, values: [{{ word }}]}]}]
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: {{ number }}, podAffinityTerm: {topologyKey: {{ word }}, namespaces: [{{ word }}]}}
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: {{ word }}, labelSelector: {matchLabels: { {{ word }}: {{ word }} }}}
      securityContext:
        runAsUser: {{ number }}
        runAsGroup: {{ number }}
        runAsNonRoot: {{ flip }}
        fsGroup: {{ number }}
        supplementalGroups: [{{ number }}]
        seLinuxOptions: {type: {{ word }} }
        seccompProfile: {type: Localhost, localhostProfile: {{ word }} }
        sysctls: [{name: kernel.{{ word }}, value: {{ word }} }]
      volumes:
        - {name: {{ $data }}, hostPath: {path: /{{ word }}, type: {{ pick "Directory" "Socket" }} }}
        - {name: {{ $disk }}, persistentVolumeClaim: {claimName: {{ word }} }}
        - {name: {{ word }}, emptyDir: {medium: Memory, sizeLimit: {{ number }}Mi}}
        - {name: {{ word }}, projected: {sources: [{secret: {name: {{ word }} }}, {configMap: {name: {{ word }} }}]}}
      {{- range $list, $names := .Containers }}
      {{ $list }}:
        {{- range $names }}
        - name: {{ . }}
          image: {{ word }}
          imagePullPolicy: {{ pick "Always" "Never" }}
          command: [{{ word }}]
          args: [{{ word }}, {{ word }}]
          workingDir: /{{ word }}
          ports: [{name: {{ word }}, containerPort: {{ port }}, protocol: {{ pick "TCP" "UDP" }} }]
          envFrom: [{prefix: {{ word }}, secretRef: {name: {{ word }} }}]
          env: [{name: {{ word }}, value: {{ word }} }, {name: {{ word }}, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
          resources: {requests: {cpu: {{ number }}m}, limits: {memory: {{ number }}Mi}, claims: [{name: {{ $claim }} }]}
          resizePolicy: [{resourceName: cpu, restartPolicy: {{ pick "NotRequired" "RestartContainer" }} }]
          {{- if eq $list "initContainers" }}
          restartPolicy: Always
          {{- end }}
          volumeMounts: [{name: {{ $data }}, mountPath: /{{ word }}, subPath: {{ word }}, readOnly: {{ flip }} }]
          volumeDevices: [{name: {{ $disk }}, devicePath: /dev/{{ word }} }]
          livenessProbe: {httpGet: {path: /{{ word }}, port: {{ port }} }, periodSeconds: {{ number }} }
          readinessProbe: {exec: {command: [{{ word }}]}, successThreshold: {{ number }} }
          startupProbe: {grpc: {port: {{ port }}, service: {{ word }} }, failureThreshold: {{ number }} }
          lifecycle: {postStart: {exec: {command: [{{ word }}]}}, preStop: {httpGet: {port: {{ port }} }}}
          terminationMessagePath: /{{ word }}
          terminationMessagePolicy: File
          securityContext: {privileged: {{ flip }}, runAsUser: {{ number }}, capabilities: {add: [NET_ADMIN], drop: [{{ word }}]}}
          stdin: true
          stdinOnce: true
          tty: true
        {{- end }}
      {{- end }}
