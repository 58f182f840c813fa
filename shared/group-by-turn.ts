/** Answers a group with one entry for each member, in order. A rejected entry fails that member alone. */
export type GroupRunner<Item, Result> = (
  items: Item[],
) => readonly (Result | Promise<Result>)[] | Promise<readonly (Result | Promise<Result>)[]>;

export interface GroupOptions<Item> {
  readonly maxSize: number;
  /** Only items with the same key share a group. */
  readonly keyOf?: (item: Item) => unknown;
  /**
   * Keeps a group open while an earlier one of its key is running, so that calls which trickle in still travel together.
   * Only for work that is always quick.
   */
  readonly oneAtATime?: boolean;
}

interface Group<Item, Result> {
  readonly items: Item[];
  readonly waiters: { resolve(result: Result | Promise<Result>): void; reject(error: unknown): void }[];
}

/** Collects the calls made in one turn of the event loop and hands them to `run` together. */
export function groupByTurn<Item, Result>(
  run: GroupRunner<Item, Result>,
  { maxSize, keyOf, oneAtATime }: GroupOptions<Item>,
): (item: Item) => Promise<Result> {
  let open = new Map<unknown, Group<Item, Result>>();
  const running = new Set<unknown>();
  let scheduled = false;

  async function settle({ items, waiters }: Group<Item, Result>): Promise<void> {
    try {
      const results = await run(items);
      waiters.forEach((waiter, index) => waiter.resolve(results[index] as Result | Promise<Result>));
    } catch (error) {
      for (const waiter of waiters) waiter.reject(error);
    }
  }

  async function settleInOrder(key: unknown, group: Group<Item, Result>): Promise<void> {
    running.add(key);
    await settle(group);
    running.delete(key);
    if (open.has(key)) schedule();
  }

  function flush(): void {
    scheduled = false;
    const groups = [...open];
    // A new map, because V8 keeps what passed through a long-lived one until a full collection.
    open = new Map(groups.filter(([key]) => running.has(key)));
    for (const [key, group] of groups) {
      if (!running.has(key)) void (oneAtATime ? settleInOrder(key, group) : settle(group));
    }
  }

  function schedule(): void {
    if (!scheduled) setImmediate(flush);
    scheduled = true;
  }

  return (item) =>
    new Promise((resolve, reject) => {
      const key = keyOf?.(item);
      let group = open.get(key);
      if (!group) {
        open.set(key, (group = { items: [], waiters: [] }));
        if (!running.has(key)) schedule();
      }
      group.items.push(item);
      group.waiters.push({ resolve, reject });
      if (group.items.length >= maxSize) {
        open.delete(key);
        void settle(group);
      }
    });
}
