const MOST = 1000;

/** Every entry of a list that is read by offset. */
export async function readAll<T>(page: (offset: number, limit: number) => Promise<T[]>): Promise<T[]> {
  const found: T[] = [];
  for (;;) {
    const entries = await page(found.length, MOST);
    found.push(...entries);
    if (entries.length < MOST) return found;
  }
}
