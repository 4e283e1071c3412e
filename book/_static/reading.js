// Adapt a page to a narrow viewport: zoomable figures, stacked tables and overflow indicators.

const MAX_UNSTACKED_CELL_LENGTH = 70; // characters
const OVERFLOW_TOLERANCE_PX = 2;
const SCROLL_CONTAINER_SELECTOR =
  ":is(div.math, .math.wide) > mjx-container, .pst-scrollable-table-container, pre";

function openImageDialog(image) {
  const dialog = document.createElement("dialog");
  dialog.className = "enlarged";
  dialog.innerHTML = "<button>Close</button>";
  dialog.append(Object.assign(new Image(), { src: image.src, alt: image.alt }));
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

function enableImageZoom(image) {
  image.tabIndex = 0;
  image.title = "Enlarge";
  image.addEventListener("click", () => openImageDialog(image));
  image.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // The default action would activate the dialog's Close button.
    openImageDialog(image);
  });
}

// Mark a table with long cells, so that book.css stacks its cells. Other tables scroll.
function markStackedTable(table) {
  const headings = [...table.querySelectorAll("th")].map((cell) => cell.textContent.trim());
  const cells = [...table.querySelectorAll("td")];
  if (cells.every((cell) => cell.textContent.length <= MAX_UNSTACKED_CELL_LENGTH)) return;
  table.classList.add("stacked");
  for (const cell of cells) {
    cell.dataset.heading = headings[cell.cellIndex];
  }
}

// Move the punctuation that follows `formula` into it, so that no line break separates them.
function attachTrailingPunctuation(formula) {
  const nextNode = formula.nextSibling;
  if (nextNode?.nodeType !== Node.TEXT_NODE) return;
  const punctuation = nextNode.data.match(/^[.,;:?)]+/);
  if (!punctuation) return;
  nextNode.splitText(punctuation[0].length);
  formula.append(nextNode);
}

function isOverflowing(container) {
  return container.scrollWidth - container.clientWidth > OVERFLOW_TOLERANCE_PX;
}

function markOverflowingElements(article) {
  for (const formula of article.querySelectorAll("span.math")) {
    const formulaWidth = formula.firstElementChild?.scrollWidth;
    const lineWidth = formula.parentElement.closest("p, li")?.clientWidth;
    formula.classList.toggle("wide", formulaWidth > lineWidth);
  }
  for (const container of article.querySelectorAll(SCROLL_CONTAINER_SELECTOR)) {
    // The indicator can reduce scrollWidth. Measure again without it, or the class would be
    // toggled in every frame.
    if (!isOverflowing(container)) {
      container.classList.remove("scrolls");
    }
    container.classList.toggle("scrolls", isOverflowing(container));
  }
}

document.addEventListener("DOMContentLoaded", () => {
  const article = document.querySelector("article.bd-article");
  if (!article) return;
  article.querySelectorAll("img").forEach(enableImageZoom);
  article.querySelectorAll("table").forEach(markStackedTable);
  article.querySelectorAll("span.math").forEach(attachTrailingPunctuation);
  // The article is resized when MathJax typesets, a solution opens or the viewport changes.
  const scheduleUpdate = () => requestAnimationFrame(() => markOverflowingElements(article));
  new ResizeObserver(scheduleUpdate).observe(article);
  window.addEventListener("load", () => window.MathJax?.startup?.promise.then(scheduleUpdate));
});

// The theme leaves a sidebar dialog open after a click on one of its links, covering the target.
document.addEventListener("click", (event) => {
  event.target.closest("a")?.closest("dialog")?.close();
});
