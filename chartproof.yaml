# The charts of testcharts/. `cargo test` compares each with golden/, and `cargo test --test real goldens`
# compares golden/ with real Helm.
version: 1
defaults: {cluster: "1.34", helm: 4}
releases:
  - {name: across-versions, chart: ./testcharts/across-versions}
  - {name: add-ons, chart: ./testcharts/add-ons}
  - {name: changed-api-version, chart: ./testcharts/changed-api-version}
  - {name: extra-object, chart: ./testcharts/extra-object}
  - {name: fact-via-library, chart: ./testcharts/fact-via-library}
  - {name: fact-via-range, chart: ./testcharts/fact-via-range}
  - {name: fact-via-set, chart: ./testcharts/fact-via-set}
  - {name: fact-via-tpl, chart: ./testcharts/fact-via-tpl}
  - {name: fact-via-variable, chart: ./testcharts/fact-via-variable}
  - {name: generated-values, chart: ./testcharts/generated-values}
  - {name: hooks, chart: ./testcharts/hooks}
  - {name: invalid-documents, chart: ./testcharts/invalid-documents}
  - {name: kept-password, chart: ./testcharts/kept-password}
  - {name: lost-builtin-kind, chart: ./testcharts/lost-builtin-kind}
  - {name: lost-ingress, chart: ./testcharts/lost-ingress}
  - {name: lost-ingress-checkout, chart: ./testcharts/lost-ingress-checkout}
  - {name: needs-lookup, chart: ./testcharts/needs-lookup}
  - {name: own-crds, chart: ./testcharts/own-crds}
  - {name: refuses-offline, chart: ./testcharts/refuses-offline}
  - {name: spread-secret, chart: ./testcharts/spread-secret}
  - {name: two-facts, chart: ./testcharts/two-facts}
  - {name: unit-shop, chart: ./testcharts/unit-shop}
  - {name: unrelated-check, chart: ./testcharts/unrelated-check}
  - {name: upgrade-only, chart: ./testcharts/upgrade-only}
