# Berm's servers, and the namespace of their sandboxes. docs/kubernetes.md has the steps.
# Replace berm:0.1.0, in two places, by the name of the image that you have pushed.
apiVersion: v1
kind: Namespace
metadata:
  name: berm
  labels: { pod-security.kubernetes.io/enforce: restricted }
---
# Whoever makes pods in a namespace can read its secrets, so this one holds nothing but sandboxes.
apiVersion: v1
kind: Namespace
metadata:
  name: berm-sandboxes
  labels: { pod-security.kubernetes.io/enforce: restricted }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: berm, namespace: berm }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: berm, namespace: berm-sandboxes }
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, patch, delete]
  # The homes, and their snapshots.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, get, list, watch, patch, delete]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [create, get, list, patch, delete]
  # Each pod's keys for mutual TLS, and each sandbox's variables.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: berm, namespace: berm-sandboxes }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: berm }
subjects:
  - { kind: ServiceAccount, name: berm, namespace: berm }
---
# A second wall, where the cluster enforces it. A pod's way out is its gateway's, so this cannot be
# as narrow as a template. Add the private ranges that your templates allow.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: sandboxes, namespace: berm-sandboxes }
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: berm } }
      ports: [{ port: 49983 }]
  egress:
    # The test of isolation needs a port that the supervisor can reach.
    - to:
        - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: berm } }
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: berm, namespace: berm }
spec:
  replicas: 2
  selector: { matchLabels: { app: berm } }
  template:
    metadata: { labels: { app: berm } }
    spec:
      serviceAccountName: berm
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: berm
          image: berm:0.1.0
          # Put an ingress with TLS before the service, or add --tls-cert and --tls-key.
          args:
            - serve
            - --listen=0.0.0.0:7421
            - --plain-http
            - --templates=/templates
            - --backend=kubernetes
            - --pod-image=berm:0.1.0
          workingDir: /home/berm
          env:
            - { name: HOME, value: /home/berm }
            - { name: XDG_CONFIG_HOME, value: /settings }
          envFrom:
            - secretRef: { name: berm-variables, optional: true }
          readinessProbe:
            httpGet: { path: /health, port: 7421 }
            periodSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 2Gi }
          volumeMounts:
            - { name: home, mountPath: /home/berm }
            - { name: keys, mountPath: /settings/berm, readOnly: true }
            - { name: templates, mountPath: /templates, readOnly: true }
      volumes:
        - { name: home, emptyDir: {} }
        - { name: keys, secret: { secretName: berm-keys } }
        - { name: templates, configMap: { name: berm-templates, optional: true } }
---
apiVersion: v1
kind: Service
metadata: { name: berm, namespace: berm }
spec:
  selector: { app: berm }
  ports: [{ port: 7421 }]
