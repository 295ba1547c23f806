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

// form makes a form whose submission stays in the page.
export function form(attributes, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { ...attributes, onsubmit }, ...children);
}

export const selecting = () => !getSelection().isCollapsed;
