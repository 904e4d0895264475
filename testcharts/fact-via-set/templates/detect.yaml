{{- /* Helm runs files in reverse order of their names, so this one comes first. */}}
{{- $_ := set .Values.detected "budgets" (.Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget") }}
