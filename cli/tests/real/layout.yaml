# Heads the document.

# Heads the first key.
apiVersion: v1
kind: ConfigMap   # beside a value
metadata:
    annotations:
    name: 'layout'
    labels: &labels {a: b,   "c": 'd', url: "http://x", empty: }
data: # beside a key
    colour: red
    # hangs below

    plain: over
      two lines
    paragraphs: one

      two
    single: 'it''s

      broken'
    double: "tab\t, \u00e9 and \U0001F600"
    literal: | # beside a header
          indented
            more

    trailing: "space \n"
    kept: |+
        text

    stripped: >-
        folded
        text

        again
          deeper
    folded: >
        one
    leading: |2
          space
    nothing:
    tilde: ~
    tagged: !!str 5
    # outdents next
spec:
  merged:
    <<: *labels
  list:
      # above a dash
      - name: a
        # inside an item
        ports: [80,
           443]   # beside a flow
      -   # after a dash
        name: b
      - - nested
        - lists
      -
      - {}
      - {a: b}
      # below a flow map

      - text # beside an item
      # below the last item

  flow: [
    a, # first
    # above the second
    b
  ]
  ? "a long key"
  : value
  deep:
    deeper:
      key: value
      # deepest
    # deeper
  # deep
  last:
  # under an empty value

  final: "x"
# ends the document
---
apiVersion: v1
kind: List
items:
  # an item of a List
  - {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "json", "annotations": {}}}
  - kind: Secret
    metadata: {}
---
kind: Pod
metadata:
  annotations:
    config.kubernetes.io/index: "4"
    config.kubernetes.io/path: a.yaml
    internal.config.kubernetes.io/id: "1"
  name: last
  # ends the file
