condition: '{{ .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }}'
