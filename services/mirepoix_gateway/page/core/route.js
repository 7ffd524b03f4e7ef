// Addresses such as #cook/recipe?kitchen=home&id=7, which can be bookmarked.

export function route() {
  const [path, query] = location.hash.slice(1).split("?");
  const [view, tab] = path.split("/");
  const given = new URLSearchParams(query);
  return { view, tab, kitchen: given.get("kitchen") ?? "", id: given.get("id") ?? "" };
}

/** It stays in the kitchen that the address names, unless another is given. */
export function link(path, more = {}) {
  const given = Object.entries({ kitchen: route().kitchen, ...more }).filter(([, value]) => value);
  return `#${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}
