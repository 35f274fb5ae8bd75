export function groupBy<T, K>(list: T[], keyOf: (item: T) => K) {
  const groups = new Map<K, T[]>();
  for (const item of list) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return groups;
}

export async function collect<T>(items: AsyncIterable<T>) {
  const list: T[] = [];
  for await (const item of items) list.push(item);
  return list;
}

/** Every `every`th of the list, counted from a place that `which` picks. */
export const some = <T>(list: T[], { which, every }) =>
  list.filter((_, index) => index % every === (which % list.length) % every);
