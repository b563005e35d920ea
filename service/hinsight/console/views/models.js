// Train, watch, compare, activate and roll back.

import { get, graphPath, post, remove, send, turns } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { bytes, counted, duration, moment } from "../lib/format.js";
import { link, remember } from "../lib/routes.js";
import { comparisonCall, comparisonTable } from "../models/comparison.js";
import { evaluationCard, liveScoreCard } from "../models/evaluation.js";
import { trainingForm } from "../models/training.js";
import { button, refill, table } from "../parts/controls.js";
import { ask } from "../parts/dialogs.js";
import { action, card, empty, failure, heading, panel, warning } from "../parts/panel.js";
import { isPending, lossCharts, noteProgress, progressBar } from "../parts/progress.js";

const [BUSY_POLL_MS, IDLE_POLL_MS, COMPARED, MOST_COMPARED] = [400, 5000, 3, 8];
const REASONS = {
  changes: "retrained after many changes",
  age: "retrained for its age",
  decay: "retrained as the live score fell",
  purge: "retrained for a purge",
};

const stateOf = (model) => (model.live ? "live" : model.held_back ? "held back" : model.status);
const badge = (model) => h("span", { class: `badge ${stateOf(model)}` }, stateOf(model));

export async function modelsView({ graph, params, signal }) {
  const listing = get(graphPath(graph.name, "/models"));
  const [detail, liveScore, evaluation, outage, errors] = [0, 1, 2, 3, 4].map(() => h("div", { class: "stack" }));
  const [progress, history] = [h("div", { class: "stack tight" }), h("div")];
  const form = trainingForm(graph, signal, choose);
  const comparison = panel({ title: "Side by side", waiting: "Scoring the models on the same events…" }, signal);
  const nextTurn = turns(signal);
  let chosenId = params.get("model");
  let drawn = null;
  let ticked = params.has("compare") ? params.getAll("compare") : null;
  let compared = null;
  let timer = 0;

  async function refresh() {
    const turn = nextTurn();
    try {
      show(await send(listing, turn));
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

  function show(reply) {
    const { models } = reply;
    form.update(reply);
    models.forEach(noteProgress);
    refreshIn(models.some(isPending) ? BUSY_POLL_MS : IDLE_POLL_MS);
    const live = models.find((model) => model.live);
    const chosen = models.find((model) => model.id === chosenId) ?? models.find(isPending) ?? live ?? models[0];
    chosenId = chosen?.id;
    if (chosen) fill(progress, isPending(chosen) && progressBar(chosen), lossCharts(chosen));
    fill(liveScore, chosen && liveScoreCard(chosen));
    // Controls are made anew only when a state changes, so that polling takes no focus and eats no click.
    const states = JSON.stringify([chosenId, models.map((model) => [model.id, stateOf(model)])]);
    if (states === drawn) return;
    drawn = states;
    const none = card({}, empty("No model yet", "Train one to get vectors, recommendations and explained relevance."));
    fill(detail, chosen ? modelCard(chosen, live) : none);
    fill(evaluation, chosen?.status === "ready" && evaluationCard(chosen));
    refill(history, chosen && historyCard(models));
    compare(models);
  }

  /** Those that are ticked, or else the newest few. The live model comes first, as the one to beat. */
  function toCompare(models) {
    const ready = models.filter((model) => model.status === "ready").toSorted((one, other) => other.live - one.live);
    return ticked
      ? ready.filter((model) => ticked.includes(model.id)).slice(0, MOST_COMPARED)
      : ready.slice(0, COMPARED);
  }

  function compare(models) {
    const chosen = toCompare(models);
    const call = comparisonCall(graph, chosen);
    const key = JSON.stringify([call, chosen[0]?.live]);
    comparison.element.hidden = chosen.length < 2;
    if (chosen.length > 1 && key !== compared) comparison.load(call, (reply) => comparisonTable(reply, chosen));
    compared = key;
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
    const notes = [model.held_back, ...model.notes].filter(Boolean).map(warning);
    const body = (reason || notes.length > 0) && h("div", { class: "stack tight" }, reason, notes);
    return card({ title: `Model ${model.version}`, hint: summary(model, graph), controls, call }, body, progress);
  }

  function historyCard(models) {
    const rows = models.map((model) => {
      const name = `Model ${model.version}`;
      const open = button(name, () => choose(model), {
        class: "why",
        "aria-label": name,
        "aria-pressed": String(model.id === chosenId),
      });
      function tick(event) {
        const others = toCompare(models)
          .map(({ id }) => id)
          .filter((id) => id !== model.id);
        ticked = event.target.checked ? [...others, model.id] : others;
        remember({ compare: ticked.length ? ticked : [""] });
        compare(models);
      }
      const box = {
        type: "checkbox",
        checked: toCompare(models).includes(model),
        "aria-label": `Compare model ${model.version}`,
        onchange: tick,
      };
      return [
        [open, h("small", { class: "under" }, moment(model.created_at))],
        badge(model),
        model.status === "ready" && h("input", box),
      ];
    });
    return card({ title: "History", call: listing }, table(["Model", "State", "Compare"], rows));
  }

  show(await send(listing, signal));
  return [
    heading("Models", "One model is live and answers every query. Keep others to roll back to."),
    outage,
    errors,
    h(
      "div",
      { class: "columns wide-first" },
      h("div", { class: "stack" }, detail, comparison.element, liveScore, evaluation),
      h("div", { class: "stack" }, form.element, history),
    ),
  ];
}

function summary(model, graph) {
  const behind = graph.revision - model.revision;
  const facts = [
    model.id,
    REASONS[model.reason],
    `revision ${model.revision}${behind > 0 ? `, ${counted(behind, "write")} ago` : ""}`,
    model.status === "ready" && `trained in ${duration(model.started_at, model.ended_at)}`,
    model.bytes && bytes(model.bytes),
  ];
  return facts.filter(Boolean).join(" · ");
}
