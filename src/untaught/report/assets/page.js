// The list of sections, sortable tables, and a printout with nothing folded away.
(() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];

  // Buttons, since a link inside a notebook's frame would load the notebook itself.
  for (const heading of all("section > h2")) {
    const section = heading.parentElement;
    const textContent = section.dataset.short ?? heading.textContent;
    const button = Object.assign(document.createElement("button"), { type: "button", textContent });
    heading.tabIndex = -1;
    button.addEventListener("click", () => {
      section.scrollIntoView();
      heading.focus({ preventScroll: true });
    });
    document.querySelector("nav").append(button);
  }

  for (const head of all(".sortable th")) {
    head.querySelector("button").addEventListener("click", () => {
      const body = head.closest("table").tBodies[0];
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      const compare = (a, b) =>
        "value" in a.dataset
          ? a.dataset.value - b.dataset.value
          : a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      const cell = (row) => row.cells[head.cellIndex];
      body.append(...[...body.rows].sort((a, b) => sign * compare(cell(a), cell(b))));
      all("th", head.parentElement).forEach((other) => other.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    });
  }

  addEventListener("beforeprint", () => {
    const folded = all("details:not([open])");
    const unfold = (open) => folded.forEach((each) => (each.open = open));
    unfold(true);
    addEventListener("afterprint", () => unfold(false), { once: true });
  });
})();
