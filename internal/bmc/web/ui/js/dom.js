// h makes an element. Strings become text nodes, so nothing is ever parsed as
// markup. Children that are null, undefined, false or "" are left out.
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.slice("on".length), value);
    } else if (value !== false && value != null) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

// redraw fills an element only if its data has changed, which spares the
// user's selection and focus.
export function redraw(element, data, children) {
  const key = JSON.stringify(data);
  if (drawn.get(element) !== key) {
    drawn.set(element, key);
    fill(element, children(data));
  }
}

const drawn = new WeakMap();

// redrawList makes a list's children those of the items, and leaves alone each
// one that it has already. One that has selected text stays for now, too.
export function redrawList(list, items, child) {
  const keys = items.map((item) => JSON.stringify(item));
  const wanted = new Set(keys);
  const selection = getSelection();
  const kept = new Map();
  for (const element of [...list.children]) {
    if (wanted.has(drawn.get(element))) kept.set(drawn.get(element), element);
    else if (selection.isCollapsed || !selection.containsNode(element, true)) element.remove();
  }
  let previous;
  keys.forEach((key, i) => {
    if (!kept.has(key)) {
      const element = child(items[i]);
      drawn.set(element, key);
      kept.set(key, element);
      list.insertBefore(element, previous ? previous.nextSibling : list.firstChild);
    }
    previous = kept.get(key);
  });
}

// form makes a form whose submission stays in the page.
export function form(attributes, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { ...attributes, onsubmit }, ...children);
}

// singly ignores the second click of a double click or tap, which was not aimed at what it hits.
export const singly = (onclick) => (event) => event.detail < 2 && onclick();

export const selecting = () => !getSelection().isCollapsed;
