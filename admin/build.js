// Bundles the page into dist/, with the licences of the libraries that it holds.
import { readFile, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";

await rm("dist", { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ["src/main.tsx", "src/styles/main.css", "src/logo.svg"],
  entryNames: "[name]-[hash]",
  loader: { ".svg": "copy" },
  outdir: "dist/assets",
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox120", "safari17.5"],
  metafile: true,
});

const built = (suffix) =>
  Object.keys(metafile.outputs)
    .find((name) => name.endsWith(suffix))
    .replace("dist", "/admin");
const page = await readFile("src/index.html", "utf8");
await writeFile(
  "dist/index.html",
  page.replace(/\{(\.\w+)\}/g, (_, suffix) => built(suffix)),
);

// dagre's own bundle holds graphlib.
const libraries = new Set(["@dagrejs/graphlib"]);
for (const input of Object.keys(metafile.inputs)) {
  const [, name] = input.match(/^node_modules\/((?:@[^/]+\/)?[^/]+)/) ?? [];
  if (name) libraries.add(name);
}
const licence = async (name) => `${name}\n\n${await readFile(`node_modules/${name}/LICENSE`, "utf8")}`;
await writeFile("dist/LICENSES.txt", (await Promise.all([...libraries].sort().map(licence))).join("\n\n"));
