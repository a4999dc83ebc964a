# One sandbox. PodTemplate.java adds the name, the images, the deadline, the home, and the sandbox's requests and limits.
apiVersion: v1
kind: Pod
metadata:
  labels:
    sidecar.istio.io/inject: "false"
  annotations:
    linkerd.io/inject: disabled
    cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 5
  automountServiceAccountToken: false
  enableServiceLinks: false
  hostname: sandbox
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    seccompProfile: { type: RuntimeDefault }
  initContainers:
    # The sandbox's image needs nothing of Berm's.
    - name: helpers
      command: [cp, -RL, /usr/local/lib/berm/pod/., /.berm]
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
      resources:
        requests: { cpu: 10m, memory: 32Mi }
        limits: { cpu: "1", memory: 128Mi }
      volumeMounts:
        - { name: helpers, mountPath: /.berm }
  containers:
    # The gateway, the secrets and the log. It shares only the network with the sandbox.
    - name: supervisor
      command: [/usr/local/bin/berm, serve, --pod]
      workingDir: /state
      env:
        - { name: HOME, value: /state }
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
      resources:
        requests: { cpu: 10m, memory: 96Mi }
        limits: { cpu: "2", memory: 512Mi, ephemeral-storage: 1Gi }
      volumeMounts:
        - { name: helpers, mountPath: /.berm }
        - { name: state, mountPath: /state }
    - name: sandbox
      command: [/.berm/berm-init, pod, "49982"]
      workingDir: /
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
      resources:
        limits: { cpu: "2", ephemeral-storage: 64Mi }
      volumeMounts:
        - { name: helpers, mountPath: /.berm, readOnly: true }
        - { name: helpers, mountPath: /etc/passwd, subPath: passwd, readOnly: true }
        - { name: helpers, mountPath: /etc/group, subPath: group, readOnly: true }
        - { name: helpers, mountPath: /etc/resolv.conf, subPath: resolv.conf, readOnly: true }
        - { name: home, mountPath: /home }
        - { name: tmp, mountPath: /tmp }
        - { name: var-tmp, mountPath: /var/tmp }
  volumes:
    - { name: helpers, emptyDir: {} }
    - { name: state, emptyDir: {} }
    - { name: tmp, emptyDir: { medium: Memory } }
    - { name: var-tmp, emptyDir: { medium: Memory } }
