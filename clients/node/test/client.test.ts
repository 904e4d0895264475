// Tests of the installed package. .ci/clients runs them beside a copy of testcharts/.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "chartproof";

const shop = { name: "shop", chart: "testcharts/lost-ingress", cluster: "1.34" };
// It is never closed, and must not keep the tests from ending.
const client = new Client();

test("a render warns of what is dropped", async () => {
  assert.ok((await client.render(shop)).objects.some(({ kind }) => kind === "Ingress"));
  const { warnings } = await client.render({ ...shop, as: "chart" });
  assert.equal(warnings[0].causes[0].line, 4);
});

test("each check gives its report", async () => {
  assert.deepEqual((await client.validate(shop)).findings, []);
  assert.equal((await client.compare({ ...shop, as: "chart" })).findings[0].type, "missing");
  assert.deepEqual((await client.diff(shop, shop)).findings, []);
  assert.equal((await client.diff(shop, { ...shop, as: "chart" })).findings[0].type, "missing");
});

test("an error has its kind and ends only its request", async () => {
  await assert.rejects(client.render({ ...shop, nmae: "x" }), { kind: "input", message: /nmae/ });
  assert.equal((await client.render(shop)).chart.name, "shop");
});

test("calls side by side get their own answers", async () => {
  const names = Array.from({ length: 100 }, (_, number) => `shop-${number}`);
  const rendered = await Promise.all(names.map((name) => client.render({ ...shop, name })));
  assert.deepEqual(
    rendered.map(({ objects }) => objects.at(-1)?.metadata.name),
    names,
  );
});

test("a server that ends or does not start is an error", async () => {
  await assert.rejects(new Client([process.execPath, "-e", ""]).render(shop), { kind: "ended" });
  await assert.rejects(new Client(["./absent"]).render(shop), { kind: "ended" });
});
