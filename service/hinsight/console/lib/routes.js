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

/** Note a choice in the address without showing the view anew. */
export function remember(changes) {
  const { graph, view, params } = currentRoute();
  const kept = Object.fromEntries([...params.keys()].map((name) => [name, params.getAll(name)]));
  history.replaceState(null, "", link(graph, view, { ...kept, ...changes }));
}
