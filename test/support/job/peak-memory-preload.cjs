// Preloaded into the executable, which then ends its log with its own peak memory.
process.on("exit", () => {
  require("node:fs").writeSync(2, `${JSON.stringify({ peakMib: process.resourceUsage().maxRSS / 1024 })}\n`);
});
