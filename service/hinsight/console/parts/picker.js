// A search box that finds a node by its name or id.

import { get, graphPath, send, turns } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { label, typeTag } from "./nodes.js";

const PAUSE_MS = 120;
let made = 0;

/** With a `type`, it finds only such nodes. One that `clears` is empty again after each choice. */
export function picker({ graph, signal }, title, onPick, { value = "", type: onlyType, clears } = {}) {
  const id = `picker-${made++}`;
  const list = h("ul", { id, role: "listbox", hidden: true, onmousedown: (event) => event.preventDefault() });
  const box = h("input", {
    value,
    role: "combobox",
    placeholder: title,
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": title,
    "aria-controls": id,
    "aria-expanded": "false",
    oninput: () => {
      isTyped = true;
      search(PAUSE_MS);
    },
    onfocus: () => {
      box.select();
      search(0);
    },
    onblur: close,
    onkeydown: handleKey,
  });
  const nextTurn = turns(signal);
  let found = [];
  let active = 0;
  let searching = null;
  // Otherwise the box holds the name of the node that was chosen last, which is nothing to search for.
  let isTyped = false;

  function search(pause) {
    const text = isTyped ? box.value.trim() : "";
    const turn = nextTurn();
    // "type:text" searches within one type.
    const type = graph.node_types.find((each) => text.startsWith(`${each.type}:`))?.type;
    const call = get(graphPath(graph.name, "/nodes"), {
      q: type ? text.slice(type.length + 1) : text,
      type: onlyType ?? type,
      k: 8,
    });
    searching = new Promise((resolve) => setTimeout(resolve, pause))
      .then(() => send(call, turn))
      .then(({ items }) => turn.aborted || open(items, "No node has these words in its name or id."))
      .catch((error) => turn.aborted || open([], error.message));
  }

  function open(items, otherwise) {
    found = items;
    const options = items.map((node, at) =>
      h(
        "li",
        { id: `${id}-${at}`, role: "option", onclick: () => pick(node) },
        h("span", { class: "words" }, label(node)),
        node.name && h("small", { class: "clipped" }, node.id),
        typeTag(node.type),
      ),
    );
    fill(list, items.length ? options : h("li", { class: "muted" }, otherwise));
    list.hidden = false;
    box.ariaExpanded = "true";
    activate(isTyped && box.value.trim() ? 0 : -1);
  }

  function activate(at) {
    active = at;
    found.forEach((_, place) => (list.children[place].ariaSelected = String(place === active)));
    box.setAttribute("aria-activedescendant", found[active] ? `${id}-${active}` : "");
  }

  function close() {
    nextTurn();
    found = [];
    list.hidden = true;
    box.ariaExpanded = "false";
  }

  function pick(node) {
    box.value = clears ? "" : label(node);
    isTyped = false;
    close();
    onPick(node);
  }

  async function handleKey(event) {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (move) {
      event.preventDefault();
      if (list.hidden) search(0);
      else activate((Math.max(active, move < 0 ? 0 : -1) + move + found.length) % found.length);
    } else if (event.key === "Escape") {
      close();
    } else if (event.key === "Enter") {
      // The list in view may still be that of an earlier text.
      await searching;
      if (found[active]) pick(found[active]);
    }
  }

  return h("div", { class: "picker" }, box, list);
}
