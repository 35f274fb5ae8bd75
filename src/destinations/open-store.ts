export { openStore } from "./open.js";
