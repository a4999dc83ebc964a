apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: { name: gvisor }
handler: gvisor
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: { name: hobbled }
handler: hobbled
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: { name: lenient }
handler: lenient
