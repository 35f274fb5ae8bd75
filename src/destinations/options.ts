import { destination, type Option, only } from "../config/option.js";
import * as is from "../config/values.js";
import { parseLocation } from "./location.js";
import { canHoldState } from "./places.js";

const location = is.value("LOCATION", parseLocation);

const stateLocation = is.value("LOCATION", (typed) => {
  const place = parseLocation(typed);
  return canHoldState(place) ? place : is.refuse("The state needs a folder, S3, Elasticsearch or OpenSearch.");
});

const archiveLocation = is.value("LOCATION", (typed) => {
  const place = parseLocation(typed);
  return place.kind === "folder" || place.kind === "s3"
    ? place
    : is.refuse("An archive is a folder or an S3 location.");
});

// biome-ignore format: one row for each option
export const DESTINATION_OPTIONS = {
  sink: { ...destination, value: location, repeatable: true, help: "Where findings go: a folder, s3://bucket/prefix, elasticsearch+https://host/index, opensearch+https://host/index, splunk+https://host:8088, or - for standard output" },
  state: { ...destination, value: stateLocation, otherwise: "beside the only sink that can hold it", help: "Where progress is kept: a folder, S3, Elasticsearch or OpenSearch" },
  acceptChanges: { ...destination, value: is.toggle, help: "Go on although the sinks, filters or secrets settings differ from the state's" },
  compression: { ...destination, value: is.choice(["gzip", "none"]), otherwise: "gzip on S3, none in a folder", help: "How objects are stored" },
  s3KmsKeyId: { ...destination, value: is.text("KEY"), help: "Encrypt S3 objects with this KMS key (id, alias or ARN)" },
  splunkAck: { ...destination, value: is.toggle, help: "Wait for Splunk's indexer acknowledgement" },
  source: { ...only("replay"), value: archiveLocation, help: "The archive to copy: a folder or an S3 location" },
} as const satisfies Record<string, Option>;
