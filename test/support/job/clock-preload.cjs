// Preloaded into the executable, to set its clock forward or back.
const { now } = Date;
const offset = Number(process.env.TEST_CLOCK_OFFSET_MS);
Date.now = () => now() + offset;
