// What the page makes of answers and queries, without a browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { parse, stringify } from "../src/api.js";
import { findSeries } from "../src/series.js";
import { groupCount, parameterNames, sources, timeZone } from "../src/snql.js";

test("numbers keep every digit, and texts that look like them are left alone", () => {
  const text = String.raw`{"a": [18446744073709551615, -9007199254740993, 0.1, NaN, -Infinity], "7 \"NaN\\": "1e3"}`;
  assert.equal(stringify(parse(text)), text);
});

test("only the outermost BY groups a result", () => {
  assert.equal(groupCount("MATCH (a) SELECT count() BY f(x, y), time WHERE b = ',' ORDER BY c, d LIMIT 1 BY e, f"), 2);
  assert.equal(groupCount("MATCH { MATCH (a) SELECT count() AS n BY x } SELECT max(n) ORDER BY n"), 0);
});

test("a query's entities, parameters and zone are found", () => {
  const names = sources("MATCH (e: events) -[to]-> (g: groups) SELECT e.x").map(
    ({ alias, name }) => `${alias} ${name}`,
  );
  assert.deepEqual(names, ["e events", "g groups"]);
  assert.deepEqual(parameterNames("a = $a AND b = '$no' AND tags[$key] = $a"), ["a", "key"]);
  assert.equal(timeZone({ query: "TIMEZONE $z FILL", parameters: { z: "Asia/Tokyo" } }), "Asia/Tokyo");
  assert.equal(timeZone({ query: "timezone 'Nowhere'" }), "UTC");
});

test("a number in BY names a line, a missing bucket is a gap, and repeated times are no series", () => {
  const meta = [
    { name: "id", type: "UInt64" },
    { name: "time", type: "DateTime('UTC')" },
    { name: "n", type: "Float64" },
  ];
  const row = (/** @type {number[]} */ ...[id, minute, n]) => ({ id, time: `1970-01-01T00:0${minute}:00+00:00`, n });
  const data = [row(1, 2, 5), row(1, 1, NaN), row(2, 2, 7)];
  const lines = [
    { label: "2", values: [null, 7] },
    { label: "1", values: [null, 5] },
  ];
  assert.deepEqual(findSeries({ meta, data }, 2), { times: [60, 120], measures: [{ name: "n", lines }], groups: 2 });
  assert.equal(findSeries({ meta, data }, 0), undefined);
});
