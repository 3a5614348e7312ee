// Draws the rows on the canvas. A legend button shows its group alone.
(() => {
  const section = document.getElementById("map");
  const canvas = section.querySelector("canvas");
  const buttons = [...section.querySelectorAll(".legend button")];
  const { x, y, group, palette } = JSON.parse(section.querySelector("script").textContent);
  const MARGIN = 16;
  const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
  const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
  const [spanX, spanY] = [largest(x), largest(y)];
  let isolated = null;

  // Each group's number sits on it, so color is never the only cue.
  const labels = buttons.flatMap((button) => {
    const id = Number(button.dataset.group);
    const middle = (values) => median(values.filter((_, row) => group[row] === id));
    return id >= 0 && group.includes(id) ? [{ id, x: middle(x), y: middle(y) }] : [];
  });

  function draw() {
    const { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const scale = Math.min((width - 2 * MARGIN) / (spanX || 1), (height - 2 * MARGIN) / (spanY || 1));
    const place = (u, v) => [width / 2 + (u - spanX / 2) * scale, height / 2 - (v - spanY / 2) * scale];
    const disc = (at, radius, fill) => {
      pen.fillStyle = fill;
      pen.beginPath();
      pen.arc(...at, radius, 0, 2 * Math.PI);
      pen.fill();
    };

    const radius = Math.max(1.3, Math.min(4, width / 9 / Math.sqrt(x.length)));
    group.forEach((id, row) => {
      pen.globalAlpha = isolated === null || isolated === id ? 0.75 : 0.06;
      disc(place(x[row], y[row]), radius, id < 0 ? "#9996" : palette[id % palette.length]);
    });

    const style = getComputedStyle(canvas);
    Object.assign(pen, { globalAlpha: 1, font: "600 12px system-ui", textAlign: "center", textBaseline: "middle" });
    for (const label of labels) {
      const at = place(label.x, label.y);
      disc(at, 12, palette[label.id % palette.length]);
      disc(at, 10, style.getPropertyValue("--panel"));
      pen.fillStyle = style.color;
      pen.fillText(label.id, at[0], at[1] + 1);
    }
  }

  for (const button of buttons) {
    button.addEventListener("click", () => {
      const id = Number(button.dataset.group);
      isolated = isolated === id ? null : id;
      buttons.forEach((other) => other.setAttribute("aria-pressed", Number(other.dataset.group) === isolated));
      draw();
    });
  }
  new ResizeObserver(draw).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
})();
