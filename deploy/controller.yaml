apiVersion: apps/v1
kind: Deployment
metadata:
  name: vino-controller
  labels:
    app.kubernetes.io/name: vino-bmc
    app.kubernetes.io/component: controller
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: vino-bmc
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: vino-bmc
        app.kubernetes.io/component: controller
      annotations:
        vino.airshipit.org/agent-image: vino-bmc:latest
    spec:
      serviceAccountName: vino-controller
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: vino-bmc:latest
          imagePullPolicy: IfNotPresent
          command: [vino-bmc, controller]
          args:
            - --leader-elect
            - --probe-listen=:8081
            - --metrics-listen=:8080
          env:
            - name: VINO_BMC_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: VINO_BMC_AGENT_IMAGE
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['vino.airshipit.org/agent-image']"}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
