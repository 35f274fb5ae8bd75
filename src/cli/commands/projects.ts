import type { Run } from "../commands.js";
import { withClient } from "../open.js";
import { printListing } from "../terminal/listing.js";

export const list: Run = (context) =>
  withClient(context, async (client) => {
    const items = await client.projects(context.stop.signal);
    return printListing(context, [{ items, more: false }], {
      noun: "projects",
      head: ["project", "name"],
      toRow: ({ id, name }) => [id, name],
    });
  });
