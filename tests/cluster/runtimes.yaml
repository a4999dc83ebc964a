apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: { name: gvisor }
handler: gvisor
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: { name: no-listener }
handler: no-listener
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: { name: no-seccomp }
handler: no-seccomp
