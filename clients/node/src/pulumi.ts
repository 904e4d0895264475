/** Mocks for the unit tests of a Pulumi program, which render and check its Helm charts. It needs `@pulumi/pulumi`. */

import { AssertionError } from "node:assert";
import { asset, runtime } from "@pulumi/pulumi";
import { ChartproofError, Client } from "./client";

const TEMPLATE_CALL = "kubernetes:helm:template";
const CHART_V3 = "kubernetes:helm.sh/v3:Chart";
const HELM_RESOURCES = ["kubernetes:helm.sh/v3:Release", "kubernetes:helm.sh/v4:Chart"];

export interface HelmMocksOptions {
  /** A Kubernetes version such as "1.34", a snapshot file, or "live". */
  cluster?: string;
  /** The types of finding that fail, in place of those that lose an object or stop a deploy. */
  failOn?: string[];
  /** Gets all that is not ours to answer. */
  others?: runtime.Mocks;
}

interface Declared {
  type: string;
  name: string;
  inputs: unknown;
}

/** Gives a v3 `Chart` its children, and remembers each `Chart` and `Release` for `verify`. */
export class HelmMocks implements runtime.Mocks {
  private readonly client = new Client();
  private readonly declared: Declared[] = [];
  private readonly v3Names: string[] = [];

  constructor(private readonly options: HelmMocksOptions = {}) {}

  /** Runs a program under these mocks to its end, and verifies it. */
  async check(program: () => unknown): Promise<void> {
    await runtime.setMocks(this, "project", "stack", false);
    await program();
    await this.verify();
  }

  /** Fails with the report on each chart that has findings or cannot be checked, and if there was none. */
  async verify(): Promise<void> {
    // This waits until the program has registered all its resources. The mocks have no connection to lose.
    await runtime.disconnect();
    const results = await Promise.all(this.declared.map((resource) => this.failure(resource)));
    this.client.close();
    const failures = results.filter((text) => text !== undefined);
    if (this.v3Names.length > this.declared.filter(({ type }) => type === CHART_V3).length) {
      const names = this.v3Names.join(", ");
      failures.push(`of the Charts ${names}, not all were rendered: one has an unknown input, or is not done`);
    } else if (this.declared.length === 0) {
      failures.push("the program declared no Helm Chart or Release");
    }
    if (failures.length > 0) {
      throw new AssertionError({ message: `\n${failures.join("\n")}` });
    }
  }

  async call(args: runtime.MockCallArgs): Promise<runtime.MockCallResult> {
    if (args.token !== TEMPLATE_CALL) {
      return this.options.others?.call(args) ?? {};
    }
    const options = JSON.parse(args.inputs.jsonOpts);
    this.declared.push({ type: CHART_V3, name: options.release_name, inputs: options });
    return { result: (await this.client.call("pulumi.template", options)).result };
  }

  async newResource(args: runtime.MockResourceArgs): Promise<runtime.MockResourceResult> {
    if (args.type === CHART_V3) {
      this.v3Names.push(args.name);
    } else if (HELM_RESOURCES.includes(args.type)) {
      this.declared.push({ type: args.type, name: args.name, inputs: await asJson(args.inputs) });
    }
    return this.options.others?.newResource(args) ?? { id: args.name, state: args.inputs };
  }

  private async failure(resource: Declared): Promise<string | undefined> {
    const title = `${resource.type} ${resource.name}`;
    const params = { ...resource, sdk: "node", cluster: this.options.cluster, failOn: this.options.failOn };
    try {
      const { result } = await this.client.call<{ passed: boolean; text: string }>("pulumi.check", params);
      return result.passed ? undefined : `${title}: ${result.text}`;
    } catch (error) {
      if (error instanceof ChartproofError) {
        return `${title} could not be checked: ${error.message}`;
      }
      throw error;
    }
  }
}

/** A resource's input, with each asset as Pulumi writes it in JSON. */
async function asJson(value: unknown): Promise<unknown> {
  if (Array.isArray(value)) {
    return Promise.all(value.map(asJson));
  }
  if (typeof value !== "object" || value === null) {
    return value;
  }
  const json: Record<string, unknown> = {};
  if (asset.Asset.isInstance(value)) {
    json[runtime.specialSigKey] = runtime.specialAssetSig;
  }
  for (const [key, item] of Object.entries(value)) {
    // An asset holds a promise of its path or text.
    json[key] = await asJson(await item);
  }
  return json;
}
