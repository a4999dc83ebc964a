# What ./provisioner serves. A real cluster gets these from its CSI driver and the snapshot controller.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: sized
  annotations: { storageclass.kubernetes.io/is-default-class: "true" }
provisioner: test.invalid/folders
volumeBindingMode: WaitForFirstConsumer
---
# Like local-path, whose volumes are folders that can fill the node's disk.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: unsized }
provisioner: test.invalid/folders
volumeBindingMode: Immediate
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: volumesnapshots.snapshot.storage.k8s.io
  annotations: { api-approved.kubernetes.io: "unapproved, for tests" }
spec:
  group: snapshot.storage.k8s.io
  scope: Namespaced
  names: { kind: VolumeSnapshot, plural: volumesnapshots }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [source]
              properties:
                volumeSnapshotClassName: { type: string }
                source:
                  type: object
                  required: [persistentVolumeClaimName]
                  properties:
                    persistentVolumeClaimName: { type: string }
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
