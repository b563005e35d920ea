// Points on a canvas, with pan, zoom, hover and click.

import { fill, h } from "../lib/dom.js";
import { counted, shortened } from "../lib/format.js";
import { colorOf, label, reference, typeTag } from "../parts/nodes.js";

const [MARGIN, REACH, KEY_STEP, MOST_ZOOM, MOST_LABELS, REST_MS] = [36, 14, 60, 80, 36, 150];
const HELP = "Map of the vectors. Arrow keys pan, plus and minus zoom, and 0 shows all.";

export class Scatter {
  #view;
  #onMove;
  #timer = 0;
  #pointers = new Map();
  #dragged = 0;
  #frame = 0;
  #chosen = null;
  #near = [];

  /** Within each type, `points` has the best-linked first. `onMove` gets the view whenever it comes to rest. */
  constructor(points, view, onPick, onMove, signal) {
    this.#view = view;
    this.#onMove = () => signal.aborted || onMove(this.#view);
    const byType = Map.groupBy(points, (point) => point.type);
    this.types = [...byType.keys()];
    // Nodes of a rare type, such as genres, make the best landmarks.
    this.points = [...byType.values()].flatMap((group) =>
      group.map((point) => {
        const fame = point.edges / (group[0].edges || 1);
        return { ...point, fame, prominence: fame / group.length ** 0.25 };
      }),
    );
    this.points.sort((one, other) => other.prominence - one.prominence);
    this.extent = ["x", "y"].map((axis) => Math.max(0.1, ...points.map((point) => Math.abs(point[axis]))));
    this.canvas = h("canvas", { tabindex: 0, role: "img", "aria-label": HELP });
    this.tip = h("div", { class: "tip", hidden: true });
    const button = (text, name, onclick) => h("button", { type: "button", "aria-label": name, onclick }, text);
    const buttons = [
      button("+", "Zoom in", () => this.#zoom(1.5)),
      button("−", "Zoom out", () => this.#zoom(1 / 1.5)),
      button("Fit", "Show all", () => this.#move({ x: 0, y: 0, zoom: 1 })),
    ];
    this.element = h("div", { class: "scatter" }, this.canvas, this.tip, h("div", { class: "row" }, buttons));
    this.#listen(onPick, signal);
  }

  /** Mark a node and its neighbours, and return whether the node is on the map. */
  mark(node, neighbors, mayMove) {
    const near = new Set(neighbors.map(reference));
    this.#chosen = this.points.find((point) => reference(point) === node);
    this.#near = this.points.filter((point) => near.has(reference(point)));
    const isOutside =
      mayMove && this.#chosen && this.canvas.clientWidth && !this.#isInView(this.#placer()(this.#chosen));
    this.#move(isOutside ? { x: this.#chosen.x, y: this.#chosen.y } : {});
    return Boolean(this.#chosen);
  }

  #listen(onPick, signal) {
    const on = (name, handle) => this.canvas.addEventListener(name, handle, { passive: false });
    on("pointerdown", (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
      this.#dragged = 0;
    });
    on("pointermove", (event) => (this.#pointers.has(event.pointerId) ? this.#drag(event) : this.#hover(event)));
    on("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
    on("pointerleave", () => (this.tip.hidden = true));
    on("click", (event) => this.#dragged < 5 && this.#pointAt(event) && onPick(this.#pointAt(event)));
    on("wheel", (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(-event.deltaY / (event.deltaMode ? 15 : 400)), event.offsetX, event.offsetY);
    });
    on("keydown", (event) => this.#press(event));
    const observer = new ResizeObserver(() => this.#move({}));
    observer.observe(this.canvas);
    signal.addEventListener("abort", () => observer.disconnect());
    addEventListener("themechange", () => this.#move({}), { signal });
  }

  #press(event) {
    const step = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (step) this.#pan(KEY_STEP * step[0], KEY_STEP * step[1]);
    else if (factor) this.#zoom(factor);
    else if (event.key === "0") this.#move({ x: 0, y: 0, zoom: 1 });
    else return;
    event.preventDefault();
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    const other = [...this.#pointers.values()].find((each) => each !== before);
    const [dx, dy] = [event.clientX - before.clientX, event.clientY - before.clientY];
    const gap = (finger) => Math.hypot(finger.clientX - other.clientX, finger.clientY - other.clientY) || 1;
    this.#pointers.set(event.pointerId, event);
    this.#dragged += Math.hypot(dx, dy);
    if (other) this.#zoom(gap(event) / gap(before));
    else this.#pan(dx, dy);
  }

  #hover(event) {
    const point = this.#pointAt(event);
    this.tip.hidden = !point;
    if (!point) return;
    fill(this.tip, h("strong", {}, label(point)), typeTag(point.type), h("small", {}, counted(point.edges, "edge")));
    this.tip.style.left = `${Math.min(event.offsetX + 14, this.canvas.clientWidth - this.tip.offsetWidth)}px`;
    this.tip.style.top = `${Math.max(0, event.offsetY - this.tip.offsetHeight - 8)}px`;
  }

  #pointAt({ offsetX, offsetY }) {
    const place = this.#placer();
    let [found, least] = [null, REACH];
    for (const point of this.points) {
      const [x, y] = place(point);
      const distance = Math.hypot(x - offsetX, y - offsetY);
      if (distance < least) [found, least] = [point, distance];
    }
    return found;
  }

  /** Pixels to a unit, across and down. The layout is stretched to fill the canvas. */
  #scales() {
    const sizes = [this.canvas.clientWidth, this.canvas.clientHeight];
    return sizes.map((size, axis) => (this.#view.zoom * (size / 2 - MARGIN)) / this.extent[axis]);
  }

  #placer() {
    const [[across, down], { x, y }] = [this.#scales(), this.#view];
    const [middleX, middleY] = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
    return (point) => [middleX + across * (point.x - x), middleY + down * (point.y - y)];
  }

  #isInView([x, y]) {
    return x > 0 && y > 0 && x < this.canvas.clientWidth && y < this.canvas.clientHeight;
  }

  #pan(dx, dy) {
    const [across, down] = this.#scales();
    this.#move({ x: this.#view.x - dx / across, y: this.#view.y - dy / down });
  }

  #zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const [dx, dy] = [x - this.canvas.clientWidth / 2, y - this.canvas.clientHeight / 2];
    this.#pan(-dx, -dy);
    this.#move({ zoom: Math.min(MOST_ZOOM, Math.max(0.7, this.#view.zoom * factor)) });
    this.#pan(dx, dy);
  }

  #move(change) {
    Object.assign(this.#view, change);
    this.tip.hidden = true;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#onMove, REST_MS);
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#draw());
  }

  /** A canvas knows no CSS variables, so the page works each colour out. */
  #resolved(color) {
    this.canvas.style.color = color;
    return getComputedStyle(this.canvas).color;
  }

  #draw() {
    const { canvas } = this;
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    const [pen, place] = [canvas.getContext("2d"), this.#placer()];
    const colors = new Map(this.types.map((type) => [type, this.#resolved(colorOf(type))]));
    const [ink, paper] = [this.#resolved("var(--ink)"), this.#resolved("var(--surface)")];
    const size = Math.min(2, this.#view.zoom ** 0.3) * (this.points.length > 300 ? 0.9 : 1.3);
    const dot = (point) => {
      pen.beginPath();
      pen.arc(...place(point), size * (2 + 3.5 * Math.sqrt(point.fame)), 0, 2 * Math.PI);
      pen.fillStyle = colors.get(point.type);
      pen.fill();
    };
    pen.scale(devicePixelRatio, devicePixelRatio);
    const marked = [this.#chosen, ...this.#near].filter(Boolean);
    pen.globalAlpha = marked.length ? 0.5 : 0.75;
    this.points.toReversed().forEach(dot);
    Object.assign(pen, { globalAlpha: 1, strokeStyle: ink });
    for (const point of marked.toReversed()) {
      pen.lineWidth = point === this.#chosen ? 3 : 1;
      dot(point);
      pen.stroke();
    }
    Object.assign(pen, { strokeStyle: paper, lineWidth: 4, lineJoin: "round", textAlign: "center" });
    this.#drawLabels(pen, place, marked);
  }

  /** Marked points first, then the most prominent, wherever there is room. */
  #drawLabels(pen, place, marked) {
    const taken = [];
    const [ink, muted] = [this.#resolved("var(--ink)"), this.#resolved("var(--muted)")];
    pen.font = `12px ${getComputedStyle(this.canvas).fontFamily}`;
    for (const point of [...marked, ...this.points]) {
      const [x, y] = place(point);
      if (!this.#isInView([x, y - 20])) continue;
      const text = shortened(label(point), 28);
      const half = pen.measureText(text).width / 2;
      const [gapX, gapY] = marked.includes(point) ? [6, 18] : [30, 44];
      const isBlocked = (box) => Math.abs(box.x - x) < box.half + half + gapX && Math.abs(box.y - y) < gapY;
      if (x < half || x + half > this.canvas.clientWidth || taken.some(isBlocked)) continue;
      pen.fillStyle = marked.length && !marked.includes(point) ? muted : ink;
      pen.strokeText(text, x, y - 10);
      pen.fillText(text, x, y - 10);
      if (taken.push({ x, y, half }) >= MOST_LABELS) break;
    }
  }
}
