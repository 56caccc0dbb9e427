# One replica: one remediator serves one cluster, and its journal has one owner.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pinot-guard
spec:
  serviceName: pinot-guard
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: pinot-guard}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pinot-guard}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30 # the remediator lifts its pause before it exits
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        fsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: exporter
          image: pinot-guard
          command: [pinot-exporter]
          args:
            - --pinot.controller-url=$(PINOT_CONTROLLER_URL)
            - --config.file=/etc/pinot-guard/guard.yml
          envFrom:
            - configMapRef: {name: pinot-guard-settings}
            - secretRef: {name: pinot-guard-exporter, optional: true}
          ports:
            - {name: exporter, containerPort: 9780}
          livenessProbe:
            httpGet: {path: /-/healthy, port: exporter}
          readinessProbe:
            httpGet: {path: /-/ready, port: exporter}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 768Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/pinot-guard}
        - name: remediator
          image: pinot-guard
          command: [pinot-remediator]
          # To go live, add --auto-remediate and --no-dry-run.
          args:
            - --pinot.controller-url=$(PINOT_CONTROLLER_URL)
            - --config.file=/etc/pinot-guard/guard.yml
            - --cluster=$(PINOT_CLUSTER)
            - --web.external-url=$(PINOT_GUARD_EXTERNAL_URL)
            - --storage.path=/var/lib/pinot-guard/data
          envFrom:
            - configMapRef: {name: pinot-guard-settings}
            - secretRef: {name: pinot-guard}
          ports:
            - {name: remediator, containerPort: 9781}
          # No readiness probe: a full journal must not take the exporter out of the Service.
          livenessProbe:
            httpGet: {path: /-/healthy, port: remediator}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/pinot-guard}
            - {name: journal, mountPath: /var/lib/pinot-guard/data}
      volumes:
        - name: config
          configMap: {name: pinot-guard-config}
  volumeClaimTemplates:
    - metadata: {name: journal}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: pinot-guard
  labels: {app.kubernetes.io/name: pinot-guard}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: pinot-guard}
  ports:
    - {name: exporter, port: 9780}
    - {name: remediator, port: 9781}
