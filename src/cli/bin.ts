#!/usr/bin/env node
import { Stop } from "../stop.js";

// Before the slower imports, so that an early signal too ends with a result.
const stop = new Stop();
for (const name of ["SIGTERM", "SIGINT"]) process.on(name, () => stop.signalled(name));
const { main } = await import("./main.js");

// An explicit exit, since a request or a write that hangs must not keep the process alive.
process.exit(await main(process.argv.slice(2), process.env, stop));
