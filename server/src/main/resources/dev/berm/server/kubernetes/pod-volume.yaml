# Merged into pod.yaml where the home is on a volume. See HomeVolume.java.
spec:
  securityContext:
    fsGroup: 1000
    # Otherwise the kubelet makes every file group-writable at each start.
    fsGroupChangePolicy: OnRootMismatch
  containers:
    - name: supervisor
      volumeMounts:
        - { name: home, mountPath: /volume }
    - name: sandbox
      volumeMounts:
        - { name: home, mountPath: /home, subPath: home }
