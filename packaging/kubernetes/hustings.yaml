# Three pods, of which one at a time runs a job. Replace "billing", the image and the job.
# It needs Kubernetes 1.28 or later, for the pod's index. See docs/arbiters.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: billing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: billing
rules:
  # Kubernetes cannot limit a creation, or a watch by label, to some names.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, list, watch]
  # The Lease that the leader holds.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [billing]
    verbs: [get, update]
  # A Lease for each member's id. For more than five replicas, add names.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames:
      - billing-member-0
      - billing-member-1
      - billing-member-2
      - billing-member-3
      - billing-member-4
    verbs: [get, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billing
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: billing
subjects:
  - kind: ServiceAccount
    name: billing
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: billing
data:
  hustings.toml: |
    state_dir = "/var/lib/hustings"
    heartbeat = "2s"
    drain = "30s"
    preempt = "never"

    [arbiter]
    name = "billing"
    kubernetes = {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: billing
spec:
  serviceName: billing
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: billing}
  template:
    metadata:
      labels: {app: billing}
    spec:
      serviceAccountName: billing
      # Longer than `drain`, so that the lease is released and not left to run out.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: billing
          # An image that holds the static hustings binary and the job.
          image: billing
          command: [hustings, run, --, /usr/local/bin/billing]
          env:
            - name: HUSTINGS_CONFIG
              value: /etc/hustings/hustings.toml
            - name: HUSTINGS_API
              value: 0.0.0.0:7400
            - name: HUSTINGS_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
          ports:
            - {name: hustings, containerPort: 7400}
          livenessProbe:
            httpGet: {path: /health, port: hustings}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/hustings, readOnly: true}
            - {name: state, mountPath: /var/lib/hustings}
      volumes:
        - name: settings
          configMap: {name: billing}
        - name: state
          emptyDir: {}
