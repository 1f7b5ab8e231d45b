import type { ComponentChildren } from "preact";
import { Logo } from "../ui/Icon";
import { useTitle } from "../ui/Page";

/** The frame of the pages that have no menu. */
export function Entry({ title, about, children }: { title: string; about?: string; children: ComponentChildren }) {
  useTitle(title);
  return (
    <main class="entry">
      <div class="card">
        <header>
          <Logo />
          <h1>{title}</h1>
          {about && <p class="muted">{about}</p>}
        </header>
        {children}
      </div>
    </main>
  );
}
