// Building the page. Strings only ever become text nodes, so a file's name or a message cannot turn into markup.

const SVG = "http://www.w3.org/2000/svg";

function build(node, classes, attributes, children) {
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

/** Replaces a node's children. Lists are flattened, and `false`, `null` and "" are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** `el("a.brand", {href, onclick}, "text", child)` */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, attributes, children);
}

export function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS(SVG, tag), classes, attributes, children);
}

export function button(classes, label, onclick, attributes = {}) {
  return el(`button${classes}`, { type: "button", onclick, ...attributes }, label);
}

/** A button that stays down. `change` gets its new state. */
export function toggle(label, pressed, change) {
  const node = button(
    ".chip",
    label,
    () => {
      pressed = !pressed;
      node.setAttribute("aria-pressed", pressed);
      change(pressed);
    },
    { "aria-pressed": String(pressed) },
  );
  return node;
}

/** `choices` are [value, label] pairs. */
export function select(choices, attributes) {
  return el(
    "select",
    attributes,
    choices.map(([value, label]) => el("option", { value }, label)),
  );
}

const ICONS = {
  play: "M8 5.5v13l11-6.5z",
  pause: "M8.5 6v12M15.5 6v12",
  back: "M15 6l-6 6 6 6",
  forward: "M9 6l6 6-6 6",
  upload: "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
  download: "M12 4v12M7 11l5 5 5-5M5 20h14",
  edit: "M4 20l1-5L16 4l4 4L9 19zM13 7l4 4",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  remove: "M6 6l12 12M18 6L6 18",
  bin: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
};

export function icon(name) {
  return svg(`svg.icon.icon-${name}`, { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

export function iconButton(name, label, onclick) {
  return button(".square", icon(name), onclick, { "aria-label": label, title: label });
}

/** A modal question. Gives whether it was confirmed. */
export function ask(title, content, confirm) {
  const close = () => dialog.close();
  const onsubmit = (event) => {
    event.preventDefault();
    dialog.close("yes");
  };
  const actions = el("div.actions", {}, button("", "Cancel", close), el("button.primary", {}, confirm));
  const dialog = el("dialog", { "aria-label": title }, el("form", { onsubmit }, el("h2", {}, title), content, actions));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
