{{- if not (.Capabilities.APIVersions.Has "batch/v1/CronJob") }}
{{- fail "this chart needs CronJobs" }}
{{- end }}
