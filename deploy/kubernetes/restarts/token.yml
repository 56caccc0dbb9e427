# The exporter shares the pod, so the token is mounted by hand, in the remediator's container alone.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pinot-guard
spec:
  template:
    spec:
      serviceAccountName: pinot-guard
      containers:
        - name: remediator
          volumeMounts:
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      volumes:
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap:
                  name: kube-root-ca.crt
                  items: [{key: ca.crt, path: ca.crt}]
