// What requests and answers hold. docs/embedding.md and docs/schemas/report.schema.json say what each key means.

/** The keys that a release has in chartproof.yaml, and those of a request. */
export interface Release {
  name: string;
  chart: string;
  [key: string]: unknown;
}

export interface Resource {
  apiVersion: string;
  kind: string;
  namespace: string | null;
  name: string;
}

export interface Location {
  file: string;
  line: number | null;
}

export interface Cause extends Location {
  kind: string;
  fact: string;
  confirmed: boolean;
}

export interface Change {
  path: string;
  expected: unknown;
  actual: unknown;
}

export interface Finding {
  type: string;
  side: string;
  resource: Resource | null;
  message: string;
  changes: Change[];
  causes: Cause[];
  fix: string | null;
  template?: string;
  advice?: string;
  locations?: Location[];
}

export interface Note {
  topic: string;
  message: string;
}

export interface Side {
  name: string;
  mode: string | null;
  helm: string | null;
  cluster: string | null;
  digest: string | null;
}

export interface Report {
  version: number;
  sides: Side[];
  findings: Finding[];
  notes: Note[];
}

export interface KubernetesObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; [key: string]: unknown };
  [key: string]: unknown;
}

export interface Rendered {
  manifest: string;
  objects: KubernetesObject[];
  chart: { name: string; version: string; appVersion: string; digest: string; deprecated: boolean };
  /** What NOTES.txt prints. It may hold secrets. */
  notes: string;
  /** The documents that are not among the objects, because nothing can apply them. */
  warnings: Finding[];
}

/** The whole answer to a request. */
export interface Answer<Result> {
  result: Result;
  warnings?: Finding[];
  notes?: Note[];
}
