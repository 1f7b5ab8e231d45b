import type { components } from "../../generated/api";
import { api } from "./client";

type Schemas = components["schemas"];
type Names<Area extends string, Key = keyof Schemas> = Key extends `tenon.${Area}.v1.${infer Name}` ? Name : never;

export type Identity<Name extends Names<"identity">> = Schemas[`tenon.identity.v1.${Name}`];
export type Metadata<Name extends Names<"metadata">> = Schemas[`tenon.metadata.v1.${Name}`];
export type Marketplace<Name extends Names<"marketplace">> = Schemas[`tenon.marketplace.v1.${Name}`];
export type Records<Name extends Names<"records">> = Schemas[`tenon.records.v1.${Name}`];
export type Automation<Name extends Names<"automation">> = Schemas[`tenon.automation.v1.${Name}`];

/** What the page reads of items and manifests, which the API gives as JSON documents. */
export interface Item {
  name: string;
  label?: unknown;
  extend?: string;
  fields?: Record<string, unknown>;
  _packageId?: string;
}

export interface Manifest {
  id: string;
  name?: string;
  version?: string;
  description?: string;
  dependencies?: Record<string, string>;
}

export const listItems = async (type: string) => (await api.get("/meta/{type}", { type })).items as Item[];

export const labelOf = (item: Item) => (typeof item.label === "string" && item.label) || item.name;
