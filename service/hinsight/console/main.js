// Show the view that the address names.

import { get, graphPath, send } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { currentRoute, keepPlaces, link } from "./lib/routes.js";
import { askForKey } from "./parts/dialogs.js";
import { assignColors } from "./parts/nodes.js";
import { empty, failure, loading } from "./parts/panel.js";
import { offerThemes } from "./parts/theme.js";
import { exploreView } from "./views/explore.js";
import { homeView } from "./views/home.js";
import { mapView } from "./views/map.js";
import { modelsView } from "./views/models.js";
import { pairView } from "./views/pair.js";
import { schemaView } from "./views/schema.js";
import { uploadView } from "./views/upload.js";

const VIEWS = new Map([
  ["schema", { title: "Schema", render: schemaView }],
  ["upload", { title: "Upload", render: uploadView }],
  ["models", { title: "Models", render: modelsView }],
  ["explore", { title: "Explore", render: exploreView, needsModel: true }],
  ["pair", { title: "Pair", render: pairView, needsModel: true }],
  ["map", { title: "Map", render: mapView, needsModel: true }],
]);

const main = document.querySelector("main");
const returnToPlace = keepPlaces(main);
// Where the user last was in each view of each graph, so that its tab leads back there.
const lastAddresses = new Map();
let visit = null;

async function show(event) {
  const left = event?.oldURL && new URL(event.oldURL).hash;
  if (left) lastAddresses.set(left.split("?")[0], left);
  const isFirst = visit === null;
  visit?.abort();
  visit = new AbortController();
  const { signal } = visit;
  const route = currentRoute();
  showTabs(route);
  fill(main, loading()).ariaBusy = "true";
  const content = await render(route, signal).catch((error) => [
    failure(error, show),
    error.status === 404 && h("a", { class: "button", href: "#/" }, "See all graphs"),
  ]);
  if (signal.aborted) return;
  fill(main, content).ariaBusy = "false";
  returnToPlace();
  if (!isFirst) main.focus({ preventScroll: true });
}

/** A view gets the graph, what its live model can answer, the address's parameters, and a signal that fires when it is left. */
async function render({ graph: name, view: viewName, params }, signal) {
  assignColors([]);
  if (!name) return viewName === "upload" ? uploadView({ graph: null, params, signal }) : homeView({ signal });
  const view = VIEWS.get(viewName);
  if (!view) return empty("There is no such page", "Choose one of the views above.");
  const graph = await send(get(graphPath(name)), signal);
  assignColors(graph.node_types.map((each) => each.type));
  if (!view.needsModel) return view.render({ graph, params, signal });
  if (!graph.live_model) {
    const train = h("a", { class: "button primary", href: link(name, "models") }, "Go to models");
    return empty("No model is live yet", "This view asks a trained model. The defaults need no tuning.", train);
  }
  const queries = await send(get(graphPath(name, `/models/${graph.live_model}/queries`)), signal);
  return view.render({ graph, queries, params, signal });
}

function showTabs({ graph, view }) {
  document.title = [VIEWS.get(view)?.title, graph, "hinsight"].filter(Boolean).join(" · ");
  const tabs = [...VIEWS].map(([name, { title }]) => {
    const href = (name !== view && lastAddresses.get(link(graph, name))) || link(graph, name);
    return h("a", { href, "aria-current": name === view && "page" }, title);
  });
  const switcher = h("a", { class: "graph-name", href: "#/", title: "See all graphs" }, graph);
  fill(document.querySelector("#tabs"), graph && [switcher, tabs]);
}

function focusSearch(event) {
  const search = main.querySelector("[role=combobox]");
  if (event.key !== "/" || !search || event.target.matches("input, select")) return;
  event.preventDefault();
  search.focus();
}

offerThemes(document.querySelector("#theme"));
document.querySelector("#key").addEventListener("click", askForKey);
addEventListener("keydown", focusSearch);
addEventListener("hashchange", show);
addEventListener("keychange", show);
// A file that misses the drop zone would otherwise replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
show();
