#!/bin/sh
# Imports the dashboard and the rules into Kibana, replacing an earlier import. It needs curl and jq.
set -eu
: "${KIBANA_URL:?Set it to the address of Kibana, with /s/SPACE for a space.}"
: "${KIBANA_API_KEY:?Set it to an encoded API key that you will keep: the rules stop when it is deleted.}"
cd "$(dirname "$0")"

import() {
  # The key goes through standard input, so that the list of processes does not show it.
  reply=$(printf 'Authorization: ApiKey %s\n' "$KIBANA_API_KEY" |
    curl --silent --show-error --max-time 120 --header @- --header 'kbn-xsrf: true' --form "file=@$2" \
      "${KIBANA_URL%/}/api/$1/_import?overwrite=true")
  # Kibana answers 200 to an import that failed, so only the body tells.
  if [ "$(printf '%s' "$reply" | jq .success)" != true ]; then
    printf 'Kibana did not import %s. It answered: %s\n' "$2" "$reply" >&2
    exit 1
  fi
  echo "Imported $2"
}

import saved_objects dashboard.ndjson
import detection_engine/rules rules.ndjson
