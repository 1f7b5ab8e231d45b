import { ChevronLeft } from "lucide";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { link } from "../app/router";
import { Icon } from "./Icon";

interface Headed {
  title: string;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Tenon`;
  }, [title]);
}

export function Page({ title, about, actions, back, children }: Headed & { back?: [path: string, label: string] }) {
  useTitle(title);
  return (
    <div class="page">
      <header class="heading">
        <div>
          {back && (
            <a class="back" href={link(back[0])}>
              <Icon of={ChevronLeft} />
              {back[1]}
            </a>
          )}
          <h1>{title}</h1>
          {about && <p class="muted">{about}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

export const Card = ({ title, about, actions, children }: Headed) => (
  <section class="card" aria-label={title}>
    <header class="heading">
      <div>
        <h2>{title}</h2>
        {about && <p class="muted">{about}</p>}
      </div>
      {actions && <div class="row">{actions}</div>}
    </header>
    {children}
  </section>
);

/** Labelled values. Those that are empty are left out. */
export const Facts = ({ of }: { of: Record<string, ComponentChildren> }) => (
  <dl class="facts">
    {Object.entries(of).map(
      ([label, value]) =>
        !!value && (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

/** A name over a line of detail. */
export const Named = ({ name, detail, href }: { name: string; detail?: string; href?: string }) => (
  <div class="named">
    {href ? <a href={href}>{name}</a> : <strong>{name}</strong>}
    {detail && detail !== name && <small>{detail}</small>}
  </div>
);
