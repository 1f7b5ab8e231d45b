import { Menu, X } from "lucide";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon, Logo } from "../ui/Icon";
import { Page } from "../ui/Page";
import { Empty } from "../ui/states";
import { MENU } from "./pages";
import { link, match, navigate } from "./router";
import { Sidebar } from "./Sidebar";
import { useViewer, type Viewer } from "./viewer";

/** The menu, and beside it the page that the path names. */
export function Shell({ path }: { path: string }) {
  const viewer = useViewer();
  const [menuOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  const home = viewer.mayChangePackages ? "packages" : viewer.admin ? "overview" : "account";

  useEffect(() => void (path || navigate(link(home), { replace: true })), [path, home]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: each page begins at its top, with the focus there
  useLayoutEffect(() => {
    setMenuOpen(false);
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [path]);

  return (
    <div class={menuOpen ? "shell menu-open" : "shell"}>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header class="brand">
        <Logo />
        <strong>Tenon</strong>
        <span class="muted">Admin</span>
        <button
          type="button"
          class="quiet"
          aria-label="Menu"
          aria-expanded={menuOpen}
          onClick={() => setMenuOpen(!menuOpen)}
        >
          <Icon of={menuOpen ? X : Menu} />
        </button>
      </header>
      <Sidebar path={path} onLeave={() => setMenuOpen(false)} />
      <main ref={main} tabIndex={-1}>
        {path && <div key={path}>{pageAt(path, viewer)}</div>}
      </main>
    </div>
  );
}

function pageAt(path: string, viewer: Viewer) {
  for (const section of Object.values(MENU).flat()) {
    const [id] = match(`${section.path}/*`, path) ?? [];
    const page = id ? section.detail?.(id) : match(section.path, path) && section.page();
    if (page && section.open(viewer)) return page;
    if (page)
      return (
        <Page title={section.label}>
          <Empty title="You have no access to this page">Your role in this organization does not include it.</Empty>
        </Page>
      );
  }
  return (
    <Page title="Not found">
      <Empty title="There is no page at this address">Choose one from the menu.</Empty>
    </Page>
  );
}
