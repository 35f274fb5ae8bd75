import { describe } from "vitest";
import { openSearchUrl } from "../../support/servers/opensearch.js";
import { s3Endpoint } from "../../support/servers/s3.js";
import { testErasure, testLifting, testMissingRight, testStayingErased } from "../../support/takeback/erasure.js";
import { testRoutes } from "../../support/takeback/routes.js";
import { wholeBucket, wholeIndex } from "../../support/takeback/server-places.js";
import { testUpkeep } from "../../support/takeback/upkeep.js";

describe.skipIf(!s3Endpoint)("in MinIO", () => {
  testRoutes(wholeBucket);
  testStayingErased(wholeBucket);
  testMissingRight(wholeBucket);
});

describe.skipIf(!s3Endpoint)("in a versioned bucket of MinIO", () => {
  const versioned = () => wholeBucket({ versioned: true });
  testErasure(versioned);
  testUpkeep(versioned);
});

describe.skipIf(!openSearchUrl)("in OpenSearch", () => {
  for (const test of [testRoutes, testErasure, testLifting, testStayingErased, testUpkeep, testMissingRight])
    test(wholeIndex);
});
