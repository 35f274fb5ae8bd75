# An archive in S3 through a cloud role, and Splunk under a private authority, from behind a proxy.
image: { repository: registry.example.com/breachpipe }
imagePullSecrets: [{ name: registry }]

config:
  sink:
    - s3://example-bucket/breachpipe
    - splunk+https://splunk.corp.example.com:8088?index=darkweb
  pushgateway: http://pushgateway.monitoring.svc:9091

# On EKS this gives the pods the role's credentials.
serviceAccount:
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/breachpipe
extraEnv:
  - { name: AWS_REGION, value: eu-west-1 }

# A Secret that something else keeps, with keys of its own. It holds an API key in place of a token.
existingSecret: darkweb-feed
secretFiles:
  BREACHPIPE_TOKEN_FILE: null
  BREACHPIPE_API_KEY_FILE: nordstellar
  BREACHPIPE_SPLUNK_TOKEN_FILE: hec

proxy:
  url: http://proxy.corp.example.com:3128
  noProxy: [.corp.example.com, .svc, .amazonaws.com]

ca: { configMap: company-ca, key: bundle.pem }

nodeSelector: { workload: security }
tolerations: [{ key: workload, value: security, effect: NoSchedule }]
