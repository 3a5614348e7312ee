// Draws the rows on a canvas, and lets pointer and keyboard explore them.
const section = document.getElementById("map");
const [canvas, tip, select, source] = ["canvas", ".tip", "select", "script"].map((name) => section.querySelector(name));
const buttons = [...section.querySelectorAll(".legend button")];
const { x, y, group, row, score, flagged, columns, palette } = JSON.parse(source.textContent);
const MARGIN = 24, REACH = 20, MAX_ZOOM = 200, TIP_COLUMNS = 10;

const dots = [...x.keys()];
const isFlagged = new Set(flagged);
const [spanX, spanY] = [x, y].map((values) => values.reduce((a, b) => Math.max(a, b), 0));
const whole = () => ({ zoom: 1, u: spanX / 2, v: spanY / 2 });
const groupColor = (id) => (id < 0 ? GRAY : palette[id % palette.length]);
const picture = document.createElement("canvas"); // the dots, kept so that hovering costs nothing
let view = whole(), colors = group.map(groupColor);
let isolated = null, current = null, pinned = false, pending = false, width, height, scale;

const left = (dot) => width / 2 + (x[dot] - view.u) * scale;
const down = (dot) => height / 2 - (y[dot] - view.v) * scale;
const inView = (dot) => left(dot) >= 0 && left(dot) <= width && down(dot) >= 0 && down(dot) <= height;
const isShown = (dot) => isolated === null || (isolated === "flagged" ? isFlagged.has(dot) : group[dot] === +isolated);
const radius = () => Math.min(5, Math.max(1.3, Math.min(4.2, width / 7 / Math.sqrt(x.length))) * view.zoom ** 0.35);

function lowest(candidates, cost, limit = Infinity) {
  let best = null;
  for (const dot of candidates) {
    const own = cost(dot);
    if (own < limit) [best, limit] = [dot, own];
  }
  return best;
}

// Each group's number sits on one of its dots, so color is never the only cue.
const labelled = buttons.flatMap((button) => {
  const members = dots.filter((dot) => group[dot] >= 0 && group[dot] === +button.dataset.group);
  const [u, v] = [x, y].map((axis) => Int32Array.from(members, (dot) => axis[dot]).sort()[members.length >> 1]);
  const several = members.length && members.length < dots.length;
  return several ? [lowest(members, (dot) => Math.hypot(x[dot] - u, y[dot] - v))] : [];
});

function penFor(target) {
  Object.assign(target, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = target.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

function circle(pen, dot, size, lift = 0) {
  pen.beginPath();
  pen.arc(left(dot), down(dot) - lift, size, 0, 2 * Math.PI);
  return pen;
}

function measure() {
  ({ clientWidth: width, clientHeight: height } = canvas);
  scale = view.zoom * Math.min((width - 2 * MARGIN) / (spanX || 1), (height - 2 * MARGIN) / (spanY || 1));
}

function draw() {
  pending = false;
  measure();
  if (!width || !height) return;
  const pen = penFor(picture), size = radius(), style = getComputedStyle(canvas);
  const visible = dots.filter(inView);
  for (const shown of [false, true]) {
    pen.globalAlpha = shown ? 0.8 : 0.1;
    for (const dot of visible) {
      if (isShown(dot) !== shown) continue;
      pen.fillStyle = shown ? colors[dot] : "#999";
      circle(pen, dot, size).fill();
    }
  }
  Object.assign(pen, { globalAlpha: flagged.length > 60 ? 0.45 : 0.85, strokeStyle: style.color, lineWidth: 1.1 });
  for (const dot of flagged.filter(isShown)) circle(pen, dot, size + 2).stroke();

  Object.assign(pen, { globalAlpha: 1, lineWidth: 2, font: "600 12px system-ui", textAlign: "center" });
  for (const dot of select.value === "group" ? labelled.filter(isShown) : []) {
    // Lifted, so that it cannot hide a small group.
    Object.assign(pen, { fillStyle: style.getPropertyValue("--panel"), strokeStyle: groupColor(group[dot]) });
    circle(pen, dot, 10, 13).fill();
    pen.stroke();
    pen.fillStyle = style.color;
    pen.fillText(group[dot], left(dot), down(dot) - 9);
  }
  // Where few dots are in view and the first column names them, the names are written out.
  const named = columns[0]?.levels?.length === dots.length && visible.length <= 40;
  Object.assign(pen, { font: "12px system-ui", fillStyle: style.color });
  for (const dot of named ? visible.filter(isShown) : []) {
    pen.fillText(cellText(columns[0], dot).slice(0, 20), left(dot), down(dot) + size + 12);
  }
  canvas.classList.toggle("zoomed", view.zoom > 1);
  highlight();
}

function redraw() {
  measure();
  if (!pending) requestAnimationFrame(draw);
  pending = true;
}

function highlight() {
  const pen = penFor(canvas);
  pen.drawImage(picture, 0, 0, width, height);
  tip.hidden = current === null || !inView(current);
  if (tip.hidden) return;
  Object.assign(pen, { fillStyle: colors[current], strokeStyle: getComputedStyle(canvas).color, lineWidth: 2.5 });
  circle(pen, current, radius() + 2).fill();
  circle(pen, current, radius() + 6).stroke();
  // On the outer side where it fits, since fewer dots lie there.
  const sides = [left(current) - tip.offsetWidth - 18, left(current) + 18];
  if (left(current) > width / 2) sides.reverse();
  tip.style.left = `${sides.find((side) => side >= 0 && side + tip.offsetWidth <= width) ?? 0}px`;
  tip.style.top = `${Math.max(0, Math.min(down(current) - 30, height - tip.offsetHeight))}px`;
}

function describe(dot) {
  const name = group[dot] < 0 ? "Unassigned" : `${source.dataset.noun} ${group[dot]}`;
  const parts = [swatch(groupColor(group[dot]), make("b", {}, row[dot] ? `Row ${row[dot].toLocaleString("en")} · ${name}` : name))];
  const reason = document.querySelector(`tr[data-row="${row[dot]}"] .reason`)?.textContent;
  if (isFlagged.has(dot)) parts.push(make("p", { className: "alarm" }, reason ?? "Stands out as an anomaly"));
  const shown = columns.filter((_, at) => pinned || at < TIP_COLUMNS || at === +select.value);
  const pairs = shown.map((column) => [column.name, cellText(column, dot)]);
  if (score) pairs.push(["Anomaly score", String(score[dot])]);
  parts.push(make("dl", {}, ...pairs.flatMap(([term, text]) => [make("dt", {}, term), make("dd", {}, text)])));
  if (shown.length < columns.length) parts.push(make("small", {}, `Click for ${columns.length - shown.length} more`));
  return parts;
}

function choose(dot, pin) {
  [current, pinned] = [dot, pin && dot !== null];
  tip.classList.toggle("pinned", pinned);
  if (dot !== null) tip.replaceChildren(...describe(dot));
  highlight();
}

function centerOn(dot) {
  view = { ...view, u: x[dot], v: y[dot] };
  redraw();
}

// The place under (a, b) stays where it is.
function zoom(factor, a = width / 2, b = height / 2) {
  const next = Math.min(MAX_ZOOM, view.zoom * factor), shift = (1 - view.zoom / next) / scale;
  view = next <= 1 ? whole() : { zoom: next, u: view.u + (a - width / 2) * shift, v: view.v - (b - height / 2) * shift };
  redraw();
}

function zoomOnChoice(factor) {
  zoom(factor, ...(current === null ? [] : [left(current), down(current)]));
}

function isolate(id) {
  isolated = id;
  buttons.forEach((button) => button.setAttribute("aria-pressed", button.dataset.group === id));
  choose(null, false);
  draw();
}

function near({ offsetX, offsetY }) {
  return lowest(dots.filter(isShown), (dot) => Math.hypot(left(dot) - offsetX, down(dot) - offsetY), REACH);
}

function central() {
  return lowest(dots.filter(isShown), (dot) => Math.hypot(x[dot] - view.u, y[dot] - view.v));
}

function step([right, up]) {
  const cost = (dot) => {
    const [du, dv] = [x[dot] - x[current], y[dot] - y[current]];
    const ahead = du * right + dv * up;
    return ahead * scale > radius() ? ahead + 2 * Math.abs(du * up - dv * right) : Infinity;
  };
  choose(current === null ? central() : (lowest(dots.filter(isShown), cost) ?? current), true);
  if (current !== null && !inView(current)) centerOn(current);
}

const fingers = new Map();
let travelled = 0;
canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  fingers.set(event.pointerId, [event.offsetX, event.offsetY]);
  travelled = 0;
});
canvas.addEventListener("pointermove", (event) => {
  const before = fingers.get(event.pointerId), [a, b] = [event.offsetX, event.offsetY];
  if (!before) return pinned || choose(near(event), false);
  fingers.set(event.pointerId, [a, b]);
  travelled += Math.hypot(a - before[0], b - before[1]);
  const other = [...fingers].find(([id]) => id !== event.pointerId)?.[1];
  if (other) {
    const gap = ([c, d]) => Math.hypot(c - other[0], d - other[1]) || 1;
    return zoom(gap([a, b]) / gap(before), ...other);
  }
  view = { ...view, u: view.u - (a - before[0]) / scale, v: view.v + (b - before[1]) / scale };
  redraw();
});
for (const name of ["pointerup", "pointercancel"]) canvas.addEventListener(name, (event) => fingers.delete(event.pointerId));
canvas.addEventListener("pointerleave", () => pinned || choose(null, false));
canvas.addEventListener("click", (event) => travelled < 5 && choose(near(event), true));
canvas.addEventListener("dblclick", (event) => zoom(2, event.offsetX, event.offsetY));
canvas.addEventListener("focus", () => current === null && canvas.matches(":focus-visible") && choose(central(), true));
// A plain wheel keeps scrolling the page. Browsers report a trackpad's pinch as Ctrl + wheel.
canvas.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 100), event.offsetX, event.offsetY);
}, { passive: false });
canvas.addEventListener("keydown", (event) => {
  const direction = { ArrowRight: [1, 0], ArrowLeft: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
  const factor = { "+": 1.6, "=": 1.6, "-": 0.625, 0: 0 }[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (direction) step(direction);
  else if (factor !== undefined) zoomOnChoice(factor);
  else if (event.key === "Escape") choose(null, false);
  else return;
  event.preventDefault();
});

select.addEventListener("change", () => {
  const column = select.value === "score" ? { values: score } : columns[select.value];
  const chosen = column ? coloring(column, palette) : { colors: group.map(groupColor), key: [] };
  colors = chosen.colors;
  section.querySelector(".key").replaceChildren(...chosen.key);
  section.classList.toggle("by-column", Boolean(column));
  draw();
});

document.addEventListener("click", ({ target }) => {
  const data = target.closest("[data-zoom], [data-group], [data-isolate], [data-row]")?.dataset;
  if (!data) return;
  if (data.zoom) return zoomOnChoice(+data.zoom);
  if (data.group) return isolate(isolated === data.group ? null : data.group);
  view = whole();
  isolate(data.isolate ?? null);
  canvas.scrollIntoView({ block: "center" });
  canvas.focus({ preventScroll: true });
  choose(data.row ? row.indexOf(+data.row) : null, true);
});

draw();
new ResizeObserver(draw).observe(canvas);
for (const query of ["(prefers-color-scheme: dark)", "print"]) matchMedia(query).addEventListener("change", draw);
