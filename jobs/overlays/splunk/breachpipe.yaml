# Every option is in docs/configuration.md. Secrets do not belong here.
base-url: https://platform-integration-api.nordstellar.com

sink:
  # The archive, with the state beside it. What Splunk misses is resent from here at no cost in requests.
  - /data/archive
  - splunk+https://splunk.example.com:8088?index=darkweb
compression: gzip
# It must match the token's setting. Splunk Cloud does not offer it.
# splunk-ack: true

# A private authority: add its certificate to the Secret.
# ca-file: /run/secrets/breachpipe/ca.pem

# pushgateway: http://pushgateway.monitoring:9091
