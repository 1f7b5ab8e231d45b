import { createStore } from "./store";

const BASE = "/admin";
export const CONSOLE = "/_console/";

const here = () => location.pathname.slice(BASE.length).replace(/\/$/, "") + location.search + location.hash;
const address = createStore(here());

/** The path under /admin. */
export const usePath = () => address.use().replace(/[?#].*/, "");

export const useFragment = () => address.use().replace(/^[^#]*#?/, "");

export const queryParameter = (name: string) => new URLSearchParams(location.search).get(name) ?? "";

export const link = (...segments: (string | number)[]) => [BASE, ...segments.map(encodeURIComponent)].join("/");

export function navigate(href: string, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", href);
  address.set(here());
}

/** The values of a pattern's `*` segments, if the path matches it. */
export function match(pattern: string, path: string): string[] | undefined {
  const found = new RegExp(`^/${pattern.replaceAll("*", "([^/]+)")}$`).exec(path);
  try {
    return found?.slice(1).map(decodeURIComponent);
  } catch {
    return undefined; // a broken escape
  }
}

/** Links within the page do not load it again. */
export function followLinks() {
  addEventListener("popstate", () => address.set(here()));
  addEventListener("click", (event) => {
    const href = (event.target as Element).closest("a")?.getAttribute("href");
    if (!href?.startsWith(BASE) || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(href);
  });
}
