import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useResource } from "../app/loading";
import { Empty, Loaded } from "./states";

const AT_ONCE = 50;

interface Layout<T> {
  /** Each column's cell, by its heading. */
  columns: Record<string, (row: T) => ComponentChildren>;
  actions?: (row: T) => ComponentChildren;
  empty: [title: string, advice?: string];
}

/** On a narrow screen each row is a block of labelled values. */
export function Table<T>({ rows, columns, actions, empty }: Layout<T> & { rows: T[] }) {
  const [shown, setShown] = useState(AT_ONCE);
  if (!rows.length) return <Empty title={empty[0]}>{empty[1]}</Empty>;
  return (
    <>
      <table>
        <thead>
          <tr>
            {Object.keys(columns).map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
            {actions && <th scope="col" aria-label="Actions" />}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((row, position) => (
            <tr key={position}>
              {Object.entries(columns).map(([heading, cell]) => (
                <td key={heading} data-label={heading}>
                  {cell(row) || null}
                </td>
              ))}
              {actions && (
                <td class="actions">
                  <div class="row">{actions(row)}</div>
                </td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > shown && (
        <footer class="pager">
          <span class="muted">
            {shown.toLocaleString()} of {rows.length.toLocaleString()}
          </span>
          <button type="button" onClick={() => setShown(shown * 2)}>
            Show more
          </button>
        </footer>
      )}
    </>
  );
}

type LoadPage<T> = (cursor: string, size: number) => Promise<{ rows: T[]; next?: string | number | null | false }>;

/** A table that the server gives a page at a time. Give it a new `key` when its filters change. */
export function PagedTable<T>({ load, ...layout }: Layout<T> & { load: LoadPage<T> }) {
  const [cursors, setCursors] = useState<string[]>([]);
  const cursor = cursors.at(-1) ?? "";
  return (
    <Loaded resource={useResource(() => load(cursor, AT_ONCE), cursor)}>
      {({ rows, next }) => (
        <>
          <Table rows={rows} {...layout} />
          {!!(next || cursor) && (
            <footer class="pager">
              <span class="muted">Page {cursors.length + 1}</span>
              <button type="button" disabled={!cursor} onClick={() => setCursors(cursors.slice(0, -1))}>
                Previous
              </button>
              <button type="button" disabled={!next} onClick={() => setCursors([...cursors, String(next)])}>
                Next
              </button>
            </footer>
          )}
        </>
      )}
    </Loaded>
  );
}
