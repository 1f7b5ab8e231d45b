const UNITS = ["bytes", "kB", "MB", "GB", "TB"];

export function bytes(size: number): string {
  const power = Math.min(Math.floor(Math.log2(size || 1) / 10), UNITS.length - 1);
  return `${(size / 1024 ** power).toLocaleString(undefined, { maximumFractionDigits: 1 })} ${UNITS[power]}`;
}

export const count = (n: number, noun: string) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const when = (instant?: string | null) => (instant ? WHEN.format(new Date(instant)) : "");

export function duration(ms: number): string {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)} s`;
  if (ms < 7_200_000) return `${Math.round(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${Math.round(ms / 3_600_000)} h` : `${Math.round(ms / 86_400_000)} days`;
}

/** `delegated_admin` as "Delegated admin". */
export const words = (name: string) => name.charAt(0).toUpperCase() + name.slice(1).replace(/[_-]/g, " ");

/** The instant that is so many days away, or nothing for an empty input. */
export const inDays = (days: string) =>
  days ? new Date(Date.now() + Number(days) * 86_400_000).toISOString() : undefined;
