import type { Summary } from "../findings/summary.js";
import { iso } from "../time.js";
import type { EventSummary } from "./types.js";

/** A summary under the service's own field names. */
export function toEventSummary(summary: Summary): EventSummary {
  const { id, projectId, type, module, riskLevel, isResolved, dateAdded, asset, tags, extra } = summary;
  return {
    id,
    project_id: projectId,
    type,
    module,
    risk_level: riskLevel,
    is_resolved: isResolved,
    date_added: dateAdded === null ? null : iso(dateAdded),
    asset,
    tags,
    ...extra,
  };
}
