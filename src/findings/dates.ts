export { parseDate } from "../time.js";
