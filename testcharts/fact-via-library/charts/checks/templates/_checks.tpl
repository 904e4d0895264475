{{- define "checks.serves" -}}
{{- if .root.Capabilities.APIVersions.Has .api }}true{{ end -}}
{{- end -}}

{{- define "checks.budgets" -}}
{{ include "checks.serves" (dict "root" . "api" "policy/v1/PodDisruptionBudget") }}
{{- end -}}

{{- define "checks.cronJobs" -}}
{{ include "checks.serves" (dict "root" . "api" "batch/v1/CronJob") }}
{{- end -}}
