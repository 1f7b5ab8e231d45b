import { api } from "../api/client";
import { listItems, type Manifest } from "../api/types";

/** Each package, with the objects that it owns and those that it extends. */
export async function loadPackages() {
  const [{ packages }, objects, extensions] = await Promise.all([
    api.get("/packages"),
    listItems("object"),
    listItems("object_extension"),
  ]);
  const owners = new Map(objects.map((object) => [object.name, object._packageId]));
  return packages.map((each) => {
    const manifest = each.manifest as Manifest;
    return {
      ...each,
      id: manifest.id,
      name: manifest.name || manifest.id,
      version: manifest.version ?? "",
      description: manifest.description,
      dependencies: Object.entries(manifest.dependencies ?? {}),
      objects: objects.filter((object) => object._packageId === manifest.id),
      extensions: extensions
        .filter((extension) => extension._packageId === manifest.id)
        .map(({ name, extend = name, fields = {} }) => ({
          object: extend,
          owner: owners.get(extend),
          fields: Object.keys(fields),
        })),
    };
  });
}

export type PackageSummary = Awaited<ReturnType<typeof loadPackages>>[number];
