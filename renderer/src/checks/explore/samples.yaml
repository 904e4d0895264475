# Values that the API server takes, by the field that they are for.
#
# A key of a chart gets the sample whose field, or one of whose other `names`, it ends with. The longest counts.
affinity:
  value:
    nodeAffinity: &node-affinity
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: example, operator: Exists}]}]
nodeAffinity: {value: *node-affinity}
podAffinity:
  names: [podAntiAffinity]
  value:
    requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: example, labelSelector: {matchLabels: {example: one}}}
accessModes: {value: [ReadWriteOnce]}
annotations: {value: {example.com/one: example, example.com/two: example}}
args: {names: [arguments, flags], value: [--example, --example-too]}
behavior: {value: {scaleDown: {stabilizationWindowSeconds: 300}}}
command: {value: [example, --example]}
containers:
  names: [sidecars]
  value: [{name: example, image: "example.com/example:1"}]
dataSource: {value: {kind: PersistentVolumeClaim, name: example}}
dnsConfig: {value: {nameservers: [192.0.2.1], searches: [example.com]}}
egress: {names: [egressRules], value: [{to: [{podSelector: {matchLabels: {example: one}}}]}]}
env: {names: [envs, envVars, environment], value: [{name: EXAMPLE, value: example}]}
envFrom: {names: [envFroms], value: [{configMapRef: {name: example}}]}
externalIPs: {names: [clusterIPs], value: [192.0.2.1]}
hostAliases: {value: [{ip: 192.0.2.1, hostnames: [example.com]}]}
hosts: {names: [hostnames, dnsNames, domains], value: [example.com, www.example.com]}
imagePullSecrets: {names: [pullSecrets], value: [{name: example}, {name: example2}]}
ipFamilies: {value: [IPv4]}
labels: {value: {example.com/one: example, example.com/two: example}}
lifecycle: {names: [lifecycleHooks], value: {preStop: {exec: {command: [example]}}}}
livenessProbe: {value: &probe {exec: {command: [example]}}}
readinessProbe: {value: *probe}
startupProbe: {value: *probe}
loadBalancerSourceRanges: {names: [sourceRanges, cidrs], value: [192.0.2.0/24]}
nodeSelector: {value: {example.com/one: example, example.com/two: example}}
objects:
  names: [manifests, deploy, extraResources, templates]
  value:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: example-one}}
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: example-two}}
ports: {value: [{name: example, port: 8443, targetPort: 8443}]}
containerPorts: {value: [{name: example, containerPort: 8443}]}
relabelings: {names: [relabelConfigs], value: [{action: replace, targetLabel: example, replacement: example}]}
resources: {value: {limits: {memory: 128Mi}, requests: {memory: 128Mi}}}
limits: {value: {memory: 128Mi}}
requests: {value: {memory: 1Mi}}
rules: {value: [{apiGroups: [example.com], resources: [examples], verbs: [get]}]}
securityContext: {value: {runAsUser: 8443, runAsGroup: 8443}}
selector: {value: {matchLabels: {example: one}}}
sessionAffinityConfig: {value: {clientIP: {timeoutSeconds: 300}}}
strategy: {value: {type: RollingUpdate}}
sysctls: {value: [{name: kernel.shm_rmid_forced, value: "1"}]}
tls: {value: [{secretName: example, hosts: [example.com]}]}
tolerations: {value: [{key: example, operator: Exists}]}
topologySpreadConstraints:
  value:
    - {maxSkew: 1, topologyKey: example, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {example: one}}}
volumeClaimTemplates:
  value:
    - metadata: {name: example}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
volumeMounts: {value: [{name: example, mountPath: /example}]}
volumes: {value: [{name: example, emptyDir: {}}]}

# Scalars.
accessMode: {value: ReadWriteOnce}
cpu: {value: 100m}
digest: {names: [sha], value: "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}
dnsPolicy: {value: ClusterFirst}
externalTrafficPolicy: {names: [trafficPolicy], value: Local}
host: {names: [hostname, domain, server, registry], value: example.com}
image: {value: "example.com/example:1"}
interval: {names: [timeout, duration, period], value: 30s}
ipFamilyPolicy: {value: SingleStack}
kubeVersion: {names: [kubeVersionOverride, kubeTargetVersionOverride], value: 1.33.0}
loadBalancerIP: {names: [clusterIP, externalIP, hostIP], value: 192.0.2.1}
memory: {names: [size, storage, sizeLimit], value: 1Gi}
nodePort: {value: 30443}
path: {names: [dir, directory, prefix], value: /example}
pathType: {value: Prefix}
port: {value: 8443}
protocol: {value: TCP}
pullPolicy: {value: Always}
replicas: {names: [count, limit, seconds, threshold, minAvailable, maxUnavailable, percentage], value: 2}
runAsUser: {names: [runAsGroup, fsGroup, uid, gid], value: 8443}
schedule: {value: "0 3 * * *"}
scheme: {value: https}
sessionAffinity: {value: ClientIP}
url: {names: [uri, endpoint], value: "https://example.com"}
version: {names: [tag], value: 99.2.3}
