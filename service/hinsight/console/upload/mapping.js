// One use of a file, as edges or as nodes: the server's suggestion, with the user's changes laid over it.

import { graphPath, post, send, turns } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { checkbox, refill } from "../parts/controls.js";
import { curlLine } from "../parts/curl.js";
import { loading, warning } from "../parts/panel.js";
import { listed, parameterField } from "./parameters.js";
import { refusal, remedies, report } from "./report.js";

const PAUSE_MS = 250;
// A larger file is sent once. An upload is all or nothing, so its faults are still found before anything is stored.
const MOST_CHECKED_BYTES = 32e6;
const KINDS = {
  edges: {
    title: "Edges",
    main: ["source_column", "source_type", "target_column", "target_type", "edge_type", "weight_column", "time_column"],
  },
  nodes: { title: "Names and attributes", main: ["id_column", "type", "name_column", "attributes", "text"] },
};
const TYPES = ["source_type", "target_type", "type"];
const OPPOSITES = { directed: "mutual", mutual: "directed" };

/** An empty text is a value here: it says that there is no such column. */
export const asQuery = (parameters) =>
  Object.fromEntries(Object.entries(parameters).map(([name, value]) => [name, value === "" ? [""] : value]));

export class Mapping {
  /** One of "checking", "refused", "ready" and "stored". */
  state = "checking";
  edits = {};
  reply = null;
  #isTicked;
  #nextTurn;
  #head = h("div");
  #summary = h("span", { class: "muted" });
  #notes = h("div", { class: "muted" });
  #questions = h("div", { class: "fields" });
  #main = h("div", { class: "fields" });
  #more = h("div", { class: "fields" });
  #verdict = h("div", { class: "stack tight verdict", "aria-live": "polite" });
  #curl = h("footer");

  constructor(draft, route, isByHand = false) {
    Object.assign(this, { draft, route, isByHand });
    this.suggestion = { summary: "", parameters: {}, notes: [], questions: [], recommended: isByHand };
    this.#nextTurn = turns(draft.signal);
    const more = h("details", {}, h("summary", {}, "More options"), this.#more);
    this.details = h(
      "details",
      { open: isByHand },
      h("summary", {}, "Change"),
      h("div", { class: "stack" }, this.#main, more),
    );
    this.body = h("div", { class: "body stack tight" }, this.#questions, this.#verdict, this.details);
    this.element = h("section", { class: "card", "aria-label": KINDS[route].title }, this.#head, this.body, this.#curl);
  }

  get isTicked() {
    return this.#isTicked ?? this.suggestion.recommended;
  }

  get isTouched() {
    return this.isByHand || this.state === "stored" || Object.keys(this.edits).length > 0;
  }

  get parameters() {
    const own = Object.entries(this.draft.reading).filter(([name]) => this.offers(name));
    return { ...this.draft.found, ...this.suggestion.parameters, ...Object.fromEntries(own), ...this.edits };
  }

  /** The node types that it gives edges. */
  get linkedTypes() {
    const { source_type, target_type } = this.parameters;
    const found = this.reply?.edge_types?.flatMap((each) => [each.source_type, each.target_type]);
    return this.isTicked && this.route === "edges" ? (found ?? [source_type, target_type]) : [];
  }

  call(more = {}) {
    const params = asQuery({ ...this.parameters, ...more });
    return post(graphPath(this.draft.name, `/${this.route}`), { params, file: this.draft.file });
  }

  offers(name) {
    return this.draft.described[this.route].has(name);
  }

  field(name, more = {}) {
    const { draft } = this;
    if (draft.offers(name)) return draft.field(name, more);
    const onChange = (value) => {
      this.edits[name] = value;
      // The same parameter may have a control in a refusal, in a question and in the form.
      if (!this.details.contains(document.activeElement)) this.#drawForm();
      else this.#drawQuestions();
      this.check();
    };
    const schema = draft.described[this.route].get(name);
    return parameterField({ name, schema, value: this.parameters[name], columns: draft.columns, onChange, ...more });
  }

  choose(name, value) {
    if (this.draft.offers(name)) return this.draft.choose(name, value);
    const others = (of) => listed(this.parameters[of]).filter((each) => each !== value);
    this.edits[name] = this.draft.described[this.route].get(name).type === "array" ? [...others(name), value] : value;
    if (OPPOSITES[name]) this.edits[OPPOSITES[name]] = others(OPPOSITES[name]);
    this.draw();
    this.check(0);
  }

  draw() {
    if (this.state === "stored") return;
    const tick = (isOn) => {
      this.#isTicked = isOn;
      this.draft.checkAll();
    };
    const title = [h("h2", {}, KINDS[this.route].title), this.#summary];
    fill(this.#head, h("header", { class: "offer" }, checkbox(title, this.isTicked, tick), this.#notes));
    this.#drawQuestions();
    this.#drawForm();
  }

  #drawQuestions() {
    const types = this.suggestion.questions.filter(({ parameter }) => TYPES.includes(parameter));
    const fields = types.map(({ parameter, question }) => this.field(parameter, { title: question }));
    const isNameless = types.length > 0 && this.suggestion.parameters.edge_type;
    refill(this.#questions, fields, isNameless && this.field("edge_type", { title: "What joins them?" }));
  }

  /** What the file cannot tell and no dry run would ask. A file that is too large for one is asked the rest too. */
  #openQuestions() {
    const isOpen = ({ parameter }) => !this.#isAnswered(parameter);
    const open = this.suggestion.questions.filter(isOpen);
    if (open.some(({ parameter }) => TYPES.includes(parameter))) return warning("Name each type above to go on.");
    const first = open.find(({ parameter }) => parameter === "header" || this.draft.file.size > MOST_CHECKED_BYTES);
    if (!first) return null;
    const { parameter, question, choices } = first;
    const text = parameter === "header" ? "Does the first row name the columns?" : question;
    const edgeTypes = OPPOSITES[parameter] && choices.filter((each) => each !== "*");
    return [warning(text), h("div", { class: "row" }, remedies(parameter, choices, edgeTypes, this))];
  }

  #isAnswered(name) {
    const given = { ...this.draft.reading, ...this.edits };
    return [name, OPPOSITES[name], `${name}_column`].some((each) => listed(given[each]).length > 0);
  }

  #drawForm() {
    const { main } = KINDS[this.route];
    const isOwn = (name) => !main.includes(name) && !this.draft.offers(name);
    const more = [...this.draft.described[this.route].keys()].filter(isOwn);
    refill(
      this.#main,
      main.map((name) => this.field(name)),
    );
    refill(
      this.#more,
      more.map((name) => this.field(name)),
    );
  }

  /** Ask the server what it would store. */
  async check(pause = PAUSE_MS) {
    if (this.state === "stored") return;
    const { draft } = this;
    const turn = this.#nextTurn();
    this.body.hidden = this.#curl.hidden = !this.isTicked;
    this.faultyColumn = null;
    // A suggestion's words no longer hold once it is changed. A summary in brackets only names columns.
    const { summary, notes } = this.isTouched ? { summary: "", notes: [] } : this.suggestion;
    fill(this.#summary, !summary.includes("[") && summary);
    fill(
      this.#notes,
      notes.map((note) => h("p", {}, note)),
    );
    this.#enter("checking");
    if (!this.isTicked) return;
    fill(this.#curl, curlLine(this.call()));
    if (draft.nameFault) return this.#enter("refused", []);
    const questions = this.#openQuestions();
    if (questions) return this.#enter("refused", questions);
    if (draft.file.size > MOST_CHECKED_BYTES)
      return this.#enter("ready", h("small", {}, "Each row is checked as it uploads."));
    if (!this.#verdict.hasChildNodes()) fill(this.#verdict, loading("Checking every row…"));
    try {
      await new Promise((resolve) => setTimeout(resolve, pause));
      this.reply = await send(this.call({ dry_run: true }), turn);
      this.#enter(this.reply.rows ? "ready" : "refused", this.#report(notes));
    } catch (error) {
      if (!turn.aborted) this.#refuse(error);
    }
  }

  /** Rejects, once it has shown why, if nothing was stored. */
  async store(guard) {
    const bar = h("progress", { value: 0, "aria-label": "Upload" });
    const showShare = (share) => (share < 1 ? (bar.value = share) : bar.removeAttribute("value"));
    fill(this.#verdict, h("p", {}, "Uploading and checking every row…"), bar);
    try {
      this.reply = await send(this.call(guard), undefined, showShare);
    } catch (error) {
      this.#refuse(error);
      throw error;
    }
    const { title } = KINDS[this.route];
    fill(
      this.#head,
      h(
        "header",
        { class: "offer" },
        h("h2", {}, `${title} from ${this.draft.file.name}`, " ", h("span", { class: "badge live" }, "stored")),
      ),
    );
    fill(this.body, this.#verdict);
    this.#enter("stored", this.#report([]));
  }

  #report(said) {
    return report(this.reply, { linkedTypes: this.draft.linkedTypes, said });
  }

  #refuse(error) {
    this.faultyColumn = error.facts?.column;
    this.#enter(
      "refused",
      refusal(error, () => this.check(0), this),
    );
  }

  #enter(state, verdict) {
    this.state = state;
    this.#verdict.ariaBusy = String(state === "checking" && this.isTicked);
    if (verdict) refill(this.#verdict, verdict);
    this.draft.update();
  }
}
