// Calls to the public API. A call is a plain description, which is both sent and shown as a curl line.

const KEY_ITEM = "hinsight.key";

export const currentKey = () => sessionStorage.getItem(KEY_ITEM) ?? "";

export function setKey(key) {
  sessionStorage.setItem(KEY_ITEM, key);
  dispatchEvent(new Event("keychange"));
}

export const graphPath = (graph, rest = "") => `v1/graphs/${encodeURIComponent(graph)}${rest}`;
export const get = (path, params = {}) => ({ method: "GET", path, params });
export const post = (path, { params = {}, json, file } = {}) => ({ method: "POST", path, params, json, file });
export const remove = (path) => ({ method: "DELETE", path, params: {} });

/** A list repeats its parameter. An empty text is left out, except in a list. */
export function queryString(params) {
  const pairs = Object.entries(params).flatMap(([name, value]) => {
    if (Array.isArray(value)) return value.map((each) => [name, each]);
    return value == null || value === "" ? [] : [[name, value]];
  });
  return pairs.length ? `?${new URLSearchParams(pairs).toString().replaceAll("%3A", ":")}` : "";
}

export const urlOf = (call) => new URL(call.path + queryString(call.params), document.baseURI).href;

class Problem extends Error {
  constructor(status, facts) {
    super(facts.detail);
    Object.assign(this, { status, facts });
  }
}

/** XMLHttpRequest, because fetch cannot tell how much of a file has been sent. */
export function send(call, signal, onProgress) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(call.method, urlOf(call));
    request.responseType = "json";
    if (currentKey()) request.setRequestHeader("Authorization", `Bearer ${currentKey()}`);
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () => {
      const { status, response } = request;
      if (status < 300) resolve(response);
      else reject(new Problem(status, { detail: `The server answered with status ${status}.`, ...response }));
    };
    request.onerror = () => {
      const orFile = call.file ? ", and that the file has not changed since you chose it" : "";
      reject(new Problem(0, { detail: `The service does not answer. Check that it is running${orFile}.` }));
    };
    request.onabort = () => reject(signal.reason);
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    request.send(call.file ?? (call.json && JSON.stringify(call.json)));
  });
}

/** Returns a function that starts a turn: it aborts the turn before, and gives the new one's signal. */
export function turns(signal) {
  let turn = null;
  return () => {
    turn?.abort();
    turn = new AbortController();
    return AbortSignal.any([signal, turn.signal]);
  };
}
