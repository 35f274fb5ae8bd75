# With access keys. company.yaml uses a role instead.
image: { repository: registry.example.com/breachpipe }

config:
  sink: s3://example-bucket/breachpipe

secretFiles:
  AWS_SHARED_CREDENTIALS_FILE: aws-credentials

extraEnv:
  - { name: AWS_REGION, value: us-east-1 }
