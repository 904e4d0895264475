/** Renders and checks Helm charts, through one `chartproof serve` that shares its caches between calls. */

export { ChartproofError, Client } from "./client";
export type * from "./types";
