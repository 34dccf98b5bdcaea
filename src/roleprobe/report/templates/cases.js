// Users' text only ever goes into textContent.
const cases = JSON.parse(document.getElementById("case-data").textContent);
const [caught, order, search, list, count, more] = [
  "caught", "order", "search", "case-list", "case-count", "more",
].map((id) => document.getElementById(id));
const PAGE = 10;
const ORDERS = {
  disagreement: (c) => Math.abs(c.generator - c.verifier),
  generator: (c) => c.generator,
  verifier: (c) => c.verifier,
};
let shown = PAGE;

function line(kind, text) {
  return Object.assign(document.createElement("p"), { className: kind, textContent: text });
}

function card(c) {
  const element = Object.assign(document.createElement("div"), { className: "case" });
  const scores = `generator's probe ${c.generator} · verifier's probe ${c.verifier}`;
  element.append(
    line("question", c.question),
    line("options", c.options.join("\n")),
    line("answers", [c.answer && `Answered: ${c.answer}`, c.gold && `Right: ${c.gold}`].filter(Boolean).join(" · ")),
    line("note", [c.id && `id ${c.id}`, c.subject, scores, `caught by ${c.caught}`].filter(Boolean).join(" · ")),
  );
  return element;
}

function draw() {
  const wanted = search.value.toLowerCase();
  const key = ORDERS[order.value];
  const found = cases
    .filter((c) => c.caught.endsWith(caught.value))
    .filter((c) => [c.id, c.question, c.subject, c.answer, ...c.options].join("\n").toLowerCase().includes(wanted))
    .sort((a, b) => key(b) - key(a));
  list.replaceChildren(...found.slice(0, shown).map(card));
  more.hidden = found.length <= shown;
  count.textContent = `${found.length} of ${cases.length} errors match.`
    + (more.hidden ? "" : ` The first ${shown} are shown.`);
}

for (const control of [caught, order, search]) {
  control.addEventListener("input", () => { shown = PAGE; draw(); });
}
more.addEventListener("click", () => { shown += 5 * PAGE; draw(); });
draw();
