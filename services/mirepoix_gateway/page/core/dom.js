// Builds elements. Strings only ever become text nodes, so nobody's words can be markup.

/** `el("a.button.primary", { href, onclick }, "text", child)`. The attributes may be left out. */
export function el(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  return fill(node, rest);
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  return fill(node, children);
}

/** Replaces a node's children. Lists are flattened, and what is falsy is left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

const drawn = new WeakMap();

/** Redraws only when `facts` change, so that no button is replaced under a finger. */
export function redraw(node, facts, draw) {
  const key = JSON.stringify(facts);
  if (drawn.get(node) === key) return;
  drawn.set(node, key);
  const focused = node.contains(document.activeElement) && identity(document.activeElement);
  fill(node, draw());
  if (focused) {
    const same = [...node.querySelectorAll("a, button")].find((each) => identity(each) === focused);
    same?.focus({ preventScroll: true });
  }
}

function identity(control) {
  return control.dataset.key ?? control.getAttribute("href") ?? control.textContent;
}
