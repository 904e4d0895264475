{{- $ca := genCA "shop" 30 }}
{{- $kept := dig "data" "key" (randAlphaNum 12 | b64enc) (lookup "v1" "Secret" .Release.Namespace "app") }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  ca.crt: {{ b64enc $ca.Cert }}
  key: {{ $kept }}
  password: {{ b64enc .Values.db.password }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels:
    helm.sh/chart: shop-{{ .Chart.Version }}
data:
  replicas: {{ quote .Values.replicas }}
  backup: s3://prod/{{ now | date "20060102" }}
  token: {{ printf "t=%s" .Values.token | quote }}
  bundle: {{ dict "ca" $ca.Cert | toJson | quote }}
