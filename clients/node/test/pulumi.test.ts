// The real SDK under our mocks. CHARTPROOF_TEST_CHART is the folder of a chart that loses its Ingress as a v3 `Chart`,
// and CHARTPROOF_TEST_VALUES its values, as JSON.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { v3, v4 } from "@pulumi/kubernetes/helm";
import { asset, secret } from "@pulumi/pulumi";
import { HelmMocks } from "chartproof/pulumi";

const path = process.env.CHARTPROOF_TEST_CHART ?? assert.fail("CHARTPROOF_TEST_CHART is not set");
const values = JSON.parse(process.env.CHARTPROOF_TEST_VALUES ?? "");
const chart = "testcharts/lost-ingress";

test("a lost Ingress fails with its line and the fix", async () => {
  const checked = new HelmMocks({ cluster: "1.34" }).check(() => new v3.Chart("arc", { path, values }));
  await assert.rejects(
    checked,
    /missing {2}Ingress .*ingress\.yaml:4\b.*apiVersions: \["networking.k8s.io\/v1\/Ingress"]/s,
  );
});

test("with the fix it passes, and the Ingress is a child", async () => {
  const children: string[] = [];
  await new HelmMocks({ cluster: "1.34" }).check(() => {
    const arc = new v3.Chart("arc", { path, values, apiVersions: ["networking.k8s.io/v1/Ingress"] });
    arc.resources.apply((resources) => children.push(...Object.keys(resources)));
  });
  assert.ok(children.some((child) => child.startsWith("networking.k8s.io/v1/Ingress:")));
});

test("a Release and a v4 Chart are checked with their files and secrets", async () => {
  writeFileSync("wrong.yaml", "replicas: many\n");
  const wrong = [
    { values: { replicas: "many", word: secret("sesame-street") } },
    { valueYamlFiles: [new asset.FileAsset("wrong.yaml")] },
    { valueYamlFiles: [new asset.StringAsset("replicas: many")] },
  ];
  for (const Kind of [v3.Release, v4.Chart]) {
    await new HelmMocks().check(() => new Kind("shop", { chart }));
    for (const inputs of wrong) {
      const checked = new HelmMocks().check(() => new Kind("shop", { chart, ...inputs }));
      await assert.rejects(checked, /rejected .*spec\.replicas/s);
      await assert.rejects(checked, (error: Error) => !error.message.includes("sesame"));
    }
  }
});

test("what was not checked does not pass", async () => {
  await assert.rejects(
    new HelmMocks().check(() => {}),
    /declared no Helm/,
  );
  await assert.rejects(
    new HelmMocks().check(() => new v4.Chart("shop", { chart: "./absent" })),
    /could not be checked/,
  );
});
