image: { repository: registry.example.com/breachpipe }

config:
  sink:
    # The archive, with the state beside it. What Splunk misses is resent from here at no cost in requests.
    - /data/archive
    - splunk+https://splunk.example.com:8088?index=darkweb
  compression: gzip

secretFiles:
  BREACHPIPE_SPLUNK_TOKEN_FILE: splunk-token

persistence: { enabled: true, size: 10Gi }
