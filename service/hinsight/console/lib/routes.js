// Addresses read #/graphs/NAME/VIEW?parameters, so that any view can be bookmarked or sent on.

import { queryString } from "./api.js";

export const link = (graph, view, params = {}) => `#/${graph ? `graphs/${graph}/` : ""}${view}${queryString(params)}`;

export function currentRoute() {
  const [, graph, view, query] = location.hash.match(/^#?\/?(?:graphs\/([^/?]+)\/?)?([^?]*)(.*)$/s);
  return { graph, view: view || (graph && "schema"), params: new URLSearchParams(query) };
}

export function go(address) {
  if (location.hash === address) dispatchEvent(new Event("hashchange"));
  else location.hash = address;
}

/** Note a choice in the address without showing the view anew. Back undoes one that `isStep`. */
export function remember(changes, isStep = false) {
  const { graph, view, params } = currentRoute();
  const kept = Object.fromEntries([...params.keys()].map((name) => [name, params.getAll(name)]));
  const address = link(graph, view, { ...kept, ...changes });
  if (address !== location.hash) history[isStep ? "pushState" : "replaceState"](history.state, "", address);
}

/** The browser's own attempt comes before a view's replies, when the page is still too short to scroll. */
export function keepPlaces(main) {
  history.scrollRestoration = "manual";
  const note = () => history.replaceState({ top: scrollY, height: main.offsetHeight }, "");
  addEventListener("scrollend", () => main.ariaBusy === "true" || note());
  addEventListener("click", (event) => event.target.closest("a") && note(), { capture: true });
  return function returnToPlace() {
    const { top = 0, height } = history.state ?? {};
    main.style.minHeight = top ? `${height}px` : "";
    scrollTo({ top });
  };
}
