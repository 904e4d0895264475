# The cluster's own rules, and objects for them to judge. A real server refuses each object whose name starts with `no-`,
# or its pods, and takes each that starts with `ok-`. All others are the rules.
---
{apiVersion: v1, kind: Namespace, metadata: {name: baseline, labels: {pod-security.kubernetes.io/enforce: baseline}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: ok-plain, namespace: baseline},
  spec: {containers: [{name: a, image: a}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: no-host-network, namespace: baseline},
  spec: {selector: {matchLabels: {a: no-host-network}}, template: {metadata: {labels: {a: no-host-network}},
    spec: {hostNetwork: true, containers: [{name: a, image: a}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: ok-false, namespace: baseline},
  spec: {selector: {matchLabels: {a: ok-false}}, template: {metadata: {labels: {a: ok-false}},
    spec: {hostNetwork: false, containers: [{name: a, image: a, ports: [{containerPort: 1, hostPort: 0}]}]}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: no-probe-host, namespace: baseline},
  spec: {containers: [{name: a, image: a, livenessProbe: {tcpSocket: {host: a, port: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: no-capability, namespace: baseline},
  spec: {containers: [{name: a, image: a, securityContext: {capabilities: {add: [NET_RAW]}}}]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: pinned, labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.28}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: ok-probe-host, namespace: pinned},
  spec: {containers: [{name: a, image: a, livenessProbe: {tcpSocket: {host: a, port: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: no-newer-sysctl, namespace: pinned},
  spec: {securityContext: {sysctls: [{name: net.ipv4.tcp_fin_timeout, value: "1"}]}, containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: restricted, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: no-plain, namespace: restricted},
  spec: {selector: {matchLabels: {a: no-plain}}, template: {metadata: {labels: {a: no-plain}},
    spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: ok-hardened, namespace: restricted},
  spec: {securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}, volumes: [{name: a}], containers: [{name: a, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: no-init, namespace: restricted},
  spec: {securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}, initContainers: [{name: b, image: b}], containers: [{name: a, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: warned, labels: {pod-security.kubernetes.io/warn: restricted}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: ok-plain, namespace: warned},
  spec: {containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: bounded}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: bounds, namespace: bounded},
  spec: {limits: [{type: Container, max: {memory: 1Gi}, min: {cpu: 10m}, default: {cpu: 200m}, maxLimitRequestRatio: {memory: 2}},
    {type: Pod, max: {memory: 1536Mi}}, {type: PersistentVolumeClaim, max: {storage: 1Gi}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: ok-defaults, namespace: bounded},
  spec: {containers: [{name: a, image: a}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: no-above-default, namespace: bounded},
  spec: {selector: {matchLabels: {a: no-above-default}}, template: {metadata: {labels: {a: no-above-default}},
    spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 1}}}]}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: ok-own-limit, namespace: bounded},
  spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: no-above-max, namespace: bounded},
  spec: {containers: [{name: a, image: a, resources: {limits: {memory: 1100M}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: no-below-min, namespace: bounded},
  spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 5m}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: no-ratio, namespace: bounded},
  spec: {containers: [{name: a, image: a, resources: {requests: {memory: 511Mi}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: ok-ratio, namespace: bounded},
  spec: {containers: [{name: a, image: a, resources: {requests: {memory: 512Mi}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: ok-init, namespace: bounded},
  spec: {initContainers: [{name: b, image: b}], containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: no-sidecar, namespace: bounded},
  spec: {initContainers: [{name: b, image: b, restartPolicy: Always}], containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: ok-claim, namespace: bounded},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: no-claim, namespace: bounded},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: counted}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: all, namespace: counted},
  spec: {hard: {cpu: 4, limits.memory: 8Gi, limits.ephemeral-storage: 1Gi}}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: jobs, namespace: counted},
  spec: {scopes: [Terminating], hard: {limits.cpu: 4}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: no-resources, namespace: counted},
  spec: {selector: {matchLabels: {a: no-resources}}, template: {metadata: {labels: {a: no-resources}},
    spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: ok-named, namespace: counted},
  spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 1m}, limits: {memory: 1Mi}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: ok-by-limits, namespace: counted},
  spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 1m, memory: 1Mi}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: no-init, namespace: counted},
  spec: {initContainers: [{name: b, image: b}], containers: [{name: a, image: a, resources: {requests: {cpu: 1m}, limits: {memory: 1Mi}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: no-whole, namespace: counted},
  spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 5, memory: 1Mi}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: no-in-scope, namespace: counted},
  spec: {activeDeadlineSeconds: 9, containers: [{name: a, image: a, resources: {requests: {cpu: 1m}, limits: {memory: 1Mi}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: ok-pod-level, namespace: counted},
  spec: {resources: {requests: {cpu: 1m}, limits: {memory: 1Mi}}, containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: supplied}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: all, namespace: supplied},
  spec: {hard: {limits.memory: 8Gi}}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: bounds, namespace: supplied},
  spec: {limits: [{type: Container, max: {memory: 1Gi}}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: ok-resources, namespace: supplied},
  spec: {selector: {matchLabels: {a: ok-resources}}, template: {metadata: {labels: {a: ok-resources}},
    spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: replicas, labels: {tier: small}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: replicas},
  spec: {matchConstraints: {resourceRules: [{apiGroups: ["apps"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]},
    paramKind: {apiVersion: v1, kind: ConfigMap}, variables: [{name: most, expression: "int(params.data.most)"}],
    matchConditions: [{name: a, expression: "!object.metadata.name.endsWith('-exempt')"}],
    validations: [{expression: "object.spec.replicas <= variables.most", messageExpression: "'at most %d in %s'.format([variables.most, request.namespace])"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: replicas},
  spec: {policyName: replicas, validationActions: [Deny], paramRef: {name: bounds, parameterNotFoundAction: Deny},
    matchResources: {namespaceSelector: {matchLabels: {tier: small}}, objectSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: bounds, namespace: replicas},
  data: {most: "2"}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: ok-default, namespace: replicas},
  spec: {selector: {matchLabels: {a: ok-default}}, template: {metadata: {labels: {a: ok-default}},
    spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: no-three, namespace: replicas},
  spec: {replicas: 3, selector: {matchLabels: {a: no-three}}, template: {metadata: {labels: {a: no-three}},
    spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: ok-exempt, namespace: replicas},
  spec: {replicas: 3, selector: {matchLabels: {a: ok-exempt}}, template: {metadata: {labels: {a: ok-exempt}},
    spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: ok-skipped, namespace: replicas, labels: {skip: a}},
  spec: {replicas: 3, selector: {matchLabels: {a: ok-skipped}}, template: {metadata: {labels: {a: ok-skipped}},
    spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: ok-elsewhere, namespace: warned},
  spec: {replicas: 3, selector: {matchLabels: {a: ok-elsewhere}}, template: {metadata: {labels: {a: ok-elsewhere}},
    spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: defaults}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: defaults},
  spec: {matchConstraints: {resourceRules: [{apiGroups: ["apps"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]},
    variables: [{name: pod, expression: object.spec.template.spec}],
    validations: [{expression: "object.spec.strategy.rollingUpdate.maxSurge == '25%' && !has(variables.pod.hostNetwork)"},
      {expression: "variables.pod.containers.all(c, c.imagePullPolicy == 'Always' && c.resources.?limits.cpu.orValue('500m') == '500m')"},
      {expression: "!has(variables.pod.securityContext.runAsUser) && oldObject == null && namespaceObject.metadata.name == 'defaults'"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: defaults},
  spec: {policyName: defaults, validationActions: [Deny],
    matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: defaults}}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: ok-plain, namespace: defaults},
  spec: {selector: {matchLabels: {a: ok-plain}}, template: {metadata: {labels: {a: ok-plain}},
    spec: {hostNetwork: false, containers: [{name: a, image: a}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: ok-number, namespace: defaults},
  spec: {selector: {matchLabels: {a: ok-number}}, template: {metadata: {labels: {a: ok-number}},
    spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 0.5}}}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: no-policy, namespace: defaults},
  spec: {selector: {matchLabels: {a: no-policy}}, template: {metadata: {labels: {a: no-policy}},
    spec: {containers: [{name: a, image: a, imagePullPolicy: Never}]}}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: pods}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: pods},
  spec: {matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]},
    validations: [{expression: "has(object.metadata.ownerReferences)", message: no bare pods},
      {expression: "object.spec.volumes.all(v, !has(v.emptyDir)) && object.spec.serviceAccountName == 'default'", message: no scratch space}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: pods},
  spec: {policyName: pods, validationActions: [Deny],
    matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: pods}}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: ok-plain, namespace: pods},
  spec: {selector: {matchLabels: {a: ok-plain}}, template: {metadata: {labels: {a: ok-plain}},
    spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: no-scratch, namespace: pods},
  spec: {selector: {matchLabels: {a: no-scratch}}, template: {metadata: {labels: {a: no-scratch}},
    spec: {volumes: [{name: a, emptyDir: {}}], containers: [{name: a, image: a}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: no-bare-volume, namespace: pods},
  spec: {selector: {matchLabels: {a: no-bare-volume}}, template: {metadata: {labels: {a: no-bare-volume}},
    spec: {volumes: [{name: a}], containers: [{name: a, image: a}]}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: no-bare, namespace: pods},
  spec: {containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: failing}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: failing},
  spec: {matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]},
    matchConditions: [{name: a, expression: "request.name.endsWith('-key')"}],
    validations: [{expression: "object.data.a == 'b'"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: failing},
  spec: {policyName: failing, validationActions: [Deny],
    matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: failing}}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: no-key, namespace: failing},
  data: {c: d}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: ignoring}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: ignoring},
  spec: {matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]},
    matchConditions: [{name: a, expression: "request.name.endsWith('-key')"}],
    failurePolicy: Ignore, validations: [{expression: "object.data.a == 'b'"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: ignoring},
  spec: {policyName: ignoring, validationActions: [Deny],
    matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ignoring}}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: ok-key, namespace: ignoring},
  data: {c: d}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: warning}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: warning},
  spec: {matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]},
    matchConditions: [{name: a, expression: "request.name.endsWith('-key')"}],
    validations: [{expression: "object.data.a == 'b'"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: warning},
  spec: {policyName: warning, validationActions: [Warn],
    matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: warning}}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: ok-key, namespace: warning},
  data: {c: d}}
