// Cards, and what they show while loading, when empty and after a failure.

import { currentKey, send, turns } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { refill } from "./controls.js";
import { curlLine } from "./curl.js";
import { askForKey } from "./dialogs.js";

export const loading = (text = "Loading…") => h("p", { class: "loading", role: "status" }, text);

export const empty = (title, text, ...actions) =>
  h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, text), actions);

export function failure(error, retry, ...actions) {
  if (error.status === 401) {
    const enter = h("button", { type: "button", class: "primary", onclick: askForKey }, "Enter the key");
    const title = currentKey() ? "The service does not know this key" : "This service needs a key";
    return empty(title, "Whoever runs the service sets it, as HINSIGHT_API_KEY.", enter);
  }
  const mayPass = retry && ![403, 404, 413, 422].includes(error.status);
  if (mayPass) actions.push(h("button", { type: "button", onclick: retry }, "Try again"));
  return h("div", { class: "failure", role: "alert" }, h("p", {}, error.message), actions);
}

export const warning = (text) => h("p", { class: "warning" }, text);

/** A button that runs `work` once at a time, and shows its failure in `errors`. */
export function action(label, work, errors, attributes = {}) {
  const button = h("button", { type: "button", ...attributes, onclick: run }, label);
  async function run(event) {
    // The first half of a double click may have been answered already.
    if (button.ariaDisabled || event.detail > 1) return;
    button.ariaDisabled = "true";
    fill(errors);
    await work().catch((error) => error.name === "AbortError" || fill(errors, failure(error)));
    button.ariaDisabled = null;
  }
  return button;
}

export const heading = (title, text, ...actions) =>
  h(
    "div",
    { class: "heading" },
    h("div", {}, h("h1", {}, title), text && h("p", { class: "muted" }, text)),
    h("div", { class: "row" }, actions),
  );

export function card({ title, label = title, hint, controls, call }, ...content) {
  const words = h("div", {}, h("h2", {}, title), hint && h("p", { class: "muted" }, hint));
  return h(
    "section",
    { class: "card", "aria-label": label },
    title && h("header", {}, words, controls && h("div", { class: "row" }, controls)),
    h("div", { class: "body" }, content),
    h("footer", {}, call && curlLine(call)),
  );
}

/** A card that shows the reply to the latest call that it was given to `load`, or what it was given to `show`. */
export function panel(options, signal) {
  const element = card(options);
  const [body, footer] = [element.querySelector(".body"), element.querySelector("footer")];
  const nextTurn = turns(signal);

  async function load(call, render) {
    const turn = nextTurn();
    fill(footer, curlLine(call));
    if (!body.hasChildNodes()) fill(body, loading(options.waiting));
    body.ariaBusy = "true";
    const content = await send(call, turn)
      .then((reply) => turn.aborted || render(reply, turn))
      .catch((error) => failure(error, () => load(call, render)));
    if (turn.aborted) return;
    refill(body, content);
    body.ariaBusy = "false";
  }

  function show(content) {
    nextTurn();
    fill(body, content).ariaBusy = "false";
    fill(footer);
  }

  return { element, load, show };
}
