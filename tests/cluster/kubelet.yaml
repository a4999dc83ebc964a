apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 10.244.0.1
healthzPort: 0
tlsCertFile: /run/node.crt
tlsPrivateKeyFile: /run/node.key
authentication:
  x509: { clientCAFile: /run/ca.crt }
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /run/volume-plugins
clusterDNS: [10.244.0.1]
clusterDomain: cluster.local
resolvConf: ""
podPidsLimit: 4096
failSwapOn: false
makeIPTablesUtilChains: false
oomScoreAdj: 0
# The disk is the machine's, and a removed image could not be fetched again.
evictionHard: { nodefs.available: 0%, imagefs.available: 0% }
imageGCHighThresholdPercent: 100
