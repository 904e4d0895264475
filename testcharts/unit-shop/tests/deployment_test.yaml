suite: deployment
templates: [deployment.yaml]
release: {name: shop, namespace: web}
tests:
  - it: is one Deployment
    asserts:
      - hasDocuments: {count: 1}
      - isKind: {of: Deployment}
      - isAPIVersion: {of: apps/v1}
      - containsDocument: {kind: Deployment, apiVersion: apps/v1, name: shop, namespace: web}
  - it: runs the chart's version
    asserts:
      - equal:
          path: spec.template.spec.containers[0].image
          value: example.com/shop:2.4.1
  - it: follows appVersion
    chart: {appVersion: 3.0.0}
    asserts:
      - matchRegex: {path: 'spec.template.spec.containers[?(@.name == "web")].image', pattern: ':3\.0\.0$'}
  - it: prefers a tag
    set: {image.tag: canary}
    asserts:
      - notMatchRegex: {path: "spec.template.spec.containers[0].image", pattern: '\d$'}
  - it: has its labels
    asserts:
      - isSubset:
          path: metadata.labels
          content: {app.kubernetes.io/instance: shop}
      - isNotSubset:
          path: metadata.labels
          content: {app.kubernetes.io/instance: RELEASE-NAME}
      - notEqual: {path: 'metadata.labels["app.kubernetes.io/name"]', value: other}
  - it: has no env by default
    asserts:
      - notExists: {path: "spec.template.spec.containers[0].env"}
  - it: takes env from a file
    values: [values/large.yaml]
    asserts:
      - contains:
          path: spec.template.spec.containers[0].env
          content: {name: LOG, value: debug}
      - notContains:
          path: spec.template.spec.containers[0].env
          content: {name: TOKEN}
          any: true
      - lengthEqual: {path: "spec.template.spec.containers[0].env", count: 2}
      - notLengthEqual: {path: "spec.template.spec.containers", count: 2}
  - it: lets set win over a file
    values: [values/large.yaml]
    set: {replicas: 3}
    asserts:
      - greaterOrEqual: {path: spec.replicas, value: 3}
      - lessOrEqual: {path: spec.replicas, value: 3}
      - notLessOrEqual: {path: spec.replicas, value: 2}
      - isType: {path: spec.replicas, type: int}
      - isNotType: {path: spec.replicas, type: string}
  - it: needs a replica
    set: {replicas: 0}
    asserts:
      - failedTemplate: {errorPattern: "at '/replicas': minimum: got 0, want 1"}
