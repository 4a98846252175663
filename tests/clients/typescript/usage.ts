import type { components, operations } from "./rhyme";

type Schemas = components["schemas"];
type Found = operations["search"]["responses"][200]["content"]["application/json"];

export const collection: Schemas["NewCollection"] = { name: "ecg", views: [{ kind: "raw" }] };
export const upsert: Schemas["Upsert"] = {
  series: [{ id: "a", values: [1, null], metadata: { site: "north" } }],
};
export const search: Schemas["Search"] = { query: { id: "a" }, filter: [{ field: "n", in: [1] }] };
export const best = (found: Found): string => found.hits[0].id;

// @ts-expect-error A search needs a query.
export const incomplete: Schemas["Search"] = { k: 3 };
