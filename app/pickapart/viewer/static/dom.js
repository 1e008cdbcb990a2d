// Making and filling elements. Text only ever goes in through `textContent`, so no name can become markup.

export function fromTemplate(id) {
  return document.getElementById(id).content.cloneNode(true);
}

export function element(tag, text = "") {
  return Object.assign(document.createElement(tag), { textContent: text });
}

export function svg(tag, attributes = {}) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** Set the text of `parent`'s descendants, by selector. Unchanged text is left alone, so that a selection lasts. */
export function fill(parent, texts) {
  for (const [selector, text] of Object.entries(texts)) {
    const target = parent.querySelector(selector);
    if (target.textContent !== text) target.textContent = text;
  }
}

/** Give `parent` one child a key, in order. A child whose key is still there is kept, with its focus and state. */
export function arrange(parent, keys, make) {
  const present = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  for (const [key, child] of present) if (!keys.includes(key)) child.remove();
  return keys.map((key, place) => {
    const child = present.get(key) ?? make(key);
    child.dataset.key = key;
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
    return child;
  });
}
