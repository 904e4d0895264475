suite: service
templates: [service.yaml]
tests:
  - it: serves on port 80
    documentSelector: {path: kind, value: Service}
    asserts:
      - equal: {path: "spec.ports[*].port", value: 80}
      - isNotNullOrEmpty: {path: spec.selector}
  - it: has an account
    documentIndex: 1
    asserts:
      - exists: {path: metadata.annotations}
      - isNullOrEmpty: {path: metadata.annotations}
  - it: names both for the release
    asserts:
      - equal: {path: metadata.name, value: RELEASE-NAME}
---
suite: ingress
templates: [ingress.yaml]
tests:
  - it: is off by default
    asserts:
      - hasDocuments: {count: 0}
  - it: needs a host
    set: {ingress.enabled: true}
    asserts:
      - failedTemplate: {errorMessage: ingress.host is required}
  - it: routes its host
    set:
      ingress: {enabled: true, host: shop.example.com}
    asserts:
      - notFailedTemplate: {}
      - equal: {path: "spec.rules[0].host", value: shop.example.com}
---
suite: notes
templates: [NOTES.txt]
tests:
  - it: names the namespace
    asserts:
      - equalRaw: {value: "The shop runs in NAMESPACE.\n"}
      - notEqualRaw: {value: ""}
      - matchRegexRaw: {pattern: in NAMESPACE}
      - notMatchRegexRaw: {pattern: <no value>}
