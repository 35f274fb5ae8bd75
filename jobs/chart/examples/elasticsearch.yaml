image: { repository: registry.example.com/breachpipe }

config:
  # For OpenSearch, write opensearch+https://.
  sink: elasticsearch+https://elasticsearch.example.com:9200/breachpipe-findings

secretFiles:
  BREACHPIPE_ELASTIC_API_KEY_FILE: elastic-api-key
  # Or in its place, as OpenSearch needs:
  # BREACHPIPE_ELASTIC_USER_FILE: elastic-user
  # BREACHPIPE_ELASTIC_PASSWORD_FILE: elastic-password
