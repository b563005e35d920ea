// Train, watch, compare, activate and roll back.

import { evaluationCard } from "../charts/evaluation.js";
import { get, graphPath, post, remove, send, turns } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { bytes, counted, duration, moment } from "../lib/format.js";
import { link, remember } from "../lib/routes.js";
import { action, ask, table } from "../parts/controls.js";
import { card, empty, failure, heading } from "../parts/panel.js";
import { lossCharts, noteProgress, progressBar } from "../parts/progress.js";
import { trainingCard } from "../parts/training.js";

const [BUSY_POLL_MS, IDLE_POLL_MS] = [400, 5000];

const isPending = (model) => model.status === "queued" || model.status === "running";
const stateOf = (model) => (model.live ? "live" : model.status);
const badge = (model) => h("span", { class: `badge ${stateOf(model)}` }, stateOf(model));

export async function modelsView({ graph, params, signal }) {
  const listing = get(graphPath(graph.name, "/models"));
  const [detail, side, outage, errors] = [0, 1, 2, 3].map(() => h("div", { class: "stack" }));
  const [progress, form, history] = [h("div", { class: "stack tight" }), h("div"), h("div")];
  const nextTurn = turns(signal);
  let chosenId = params.get("model");
  let drawn = null;
  let formBase = null;
  let timer = 0;

  async function refresh() {
    const turn = nextTurn();
    try {
      show((await send(listing, turn)).models);
      fill(outage);
    } catch (error) {
      if (turn.aborted) return;
      fill(outage, failure(error, refresh));
      refreshIn(IDLE_POLL_MS);
    }
  }

  function refreshIn(pause) {
    clearTimeout(timer);
    timer = setTimeout(refresh, pause);
  }

  function choose(model) {
    chosenId = model.id;
    remember({ model: model.id });
    return refresh();
  }

  function show(models) {
    models.forEach(noteProgress);
    refreshIn(models.some(isPending) ? BUSY_POLL_MS : IDLE_POLL_MS);
    const live = models.find((model) => model.live);
    const chosen = models.find((model) => model.id === chosenId) ?? models.find(isPending) ?? live ?? models[0];
    chosenId = chosen?.id;
    if (chosen) fill(progress, isPending(chosen) && progressBar(chosen), lossCharts(chosen));
    // Controls are made anew only when a state changes, so that polling takes no focus and eats no click.
    const states = JSON.stringify([chosenId, models.map((model) => [model.id, stateOf(model)])]);
    if (states === drawn) return;
    drawn = states;
    const none = card({}, empty("No model yet", "Train one to get vectors, recommendations and explained relevance."));
    fill(detail, chosen ? [modelCard(chosen, live), chosen.status === "ready" && evaluationCard(chosen)] : none);
    fill(history, chosen && historyCard(models));
    if (formBase !== live?.id) fill(form, trainingCard(graph, live?.config, signal, choose));
    formBase = live?.id;
  }

  function modelCard(model, live) {
    const path = graphPath(graph.name, `/models/${model.id}`);
    const order = (verb) => () => send(post(`${path}/${verb}`), signal).then(refresh);
    async function removeModel() {
      const agreed = await ask(
        `Delete model ${model.version}?`,
        h("p", {}, "This cannot be undone."),
        "Delete",
        "danger",
      );
      if (agreed) await send(remove(path), signal).then(refresh);
    }
    const verb = model.version < live?.version ? "Roll back to this" : "Activate";
    const controls = [
      badge(model),
      isPending(model) && action("Cancel", order("cancel"), errors),
      !isPending(model) && !model.live && action("Delete", removeModel, errors, { class: "quiet" }),
      model.status === "ready" && !model.live && action(verb, order("activate"), errors, { class: "primary" }),
      model.live && h("a", { class: "button primary", href: link(graph.name, "explore") }, "See recommendations"),
    ];
    const call = model.status === "ready" && !model.live ? post(`${path}/activate`) : get(path);
    const reason = model.error && failure({ message: model.error });
    return card({ title: `Model ${model.version}`, hint: summary(model, graph), controls, call }, reason, progress);
  }

  function historyCard(models) {
    const rows = models.map((model) => {
      const attributes = { type: "button", class: "why", "aria-pressed": String(model.id === chosenId) };
      const open = h("button", { ...attributes, onclick: () => choose(model) }, `Model ${model.version}`);
      return [open, h("small", {}, moment(model.created_at)), badge(model)];
    });
    return card({ title: "History", call: listing }, table(["Model", "Queued", "State"], rows));
  }

  show((await send(listing, signal)).models);
  return [
    heading("Models", "One model is live and answers every query. Keep others to roll back to."),
    outage,
    errors,
    h("div", { class: "columns wide-first" }, detail, fill(side, form, history)),
  ];
}

function summary(model, graph) {
  const behind = graph.revision - model.revision;
  const facts = [
    model.id,
    `revision ${model.revision}${behind > 0 ? `, ${counted(behind, "write")} ago` : ""}`,
    model.status === "ready" && `trained in ${duration(model.started_at, model.ended_at)}`,
    model.bytes && bytes(model.bytes),
  ];
  return facts.filter(Boolean).join(" · ");
}
