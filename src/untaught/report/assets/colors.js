// Turns a column into one color for each dot, and a key that explains the colors.
const GRAY = "#99999966";
// Viridis, less its two ends, which vanish on dark and on white.
const RAMP = ["#6046ab", "#4662a8", "#307b99", "#23928f", "#22a884", "#4ec36b", "#8ed645", "#dcd51c"];

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function cellText(column, dot) {
  const value = column.values[dot];
  if (value === null) return "missing";
  return column.levels ? column.levels[value] : String(value);
}

function swatch(color, label) {
  return make("p", {}, make("i", { style: `background: ${color}` }), label);
}

function coloring(column, palette) {
  const { colorOf, key } = column.levels && !column.ordered ? byLevel(column, palette) : byRank(column);
  if (column.values.includes(null)) key.push(swatch(GRAY, "missing"));
  return { colors: column.values.map((value) => (value === null ? GRAY : colorOf(value))), key };
}

function byLevel({ levels }, palette) {
  const last = palette.length - 1;
  const key = levels.slice(0, last).map((level, at) => swatch(palette[at], level));
  const others = levels.length - last;
  if (others > 0) key.push(swatch(palette[last], others > 1 ? `${others} other values` : levels[last]));
  return { colorOf: (value) => palette[Math.min(value, last)], key };
}

// Steps hold equal shares of the rows, so that a few wild values cannot use up the colors.
function byRank({ values, levels }) {
  const sorted = Float64Array.from(values.filter((value) => value !== null)).sort();
  if (!sorted.length) return { key: [] };
  const distinct = [...new Set(sorted)];
  const cuts = (from) => [...new Set(RAMP.map((_, at) => from[Math.floor((at * from.length) / RAMP.length)]))];
  const starts = cuts(distinct.length <= RAMP.length || cuts(sorted).length < 4 ? distinct : sorted);
  const colors = starts.map((_, at) => RAMP[Math.round((at * (RAMP.length - 1)) / (starts.length - 1 || 1))]);
  const text = (value) => (levels ? levels[value] : String(value));
  const ends = [starts[0], starts[starts.length >> 1], sorted.at(-1)];
  const key =
    distinct.length <= RAMP.length
      ? starts.map((start, at) => swatch(colors[at], text(start)))
      : [
          make("div", { className: "ramp" }, ...colors.map((color, at) =>
            make("span", { style: `background: ${color}`, title: `from ${text(starts[at])}` }))),
          make("p", { className: "ends" }, ...ends.map((end) => make("span", {}, text(end)))),
        ];
  return { colorOf: (value) => colors[starts.findLastIndex((start) => start <= value)], key };
}
