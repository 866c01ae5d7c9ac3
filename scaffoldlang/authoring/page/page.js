// Text from specs, file names and replies reaches the page only as text nodes, never as markup.

const $ = (id) => document.getElementById(id);
let shown = null; // the view on the page, with each card's elements
let newest = null; // the last view received, whose pictures may still be loading

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function svg(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/** A point [x, y] or a box [x0, y0, x1, y1]. */
function outline([x0, y0, x1, y1]) {
  if (x1 === undefined) return svg("path", { class: "point", d: `M${x0} ${y0}h0` });
  return svg("path", { d: `M${x0} ${y0}H${x1}V${y1}H${x0}Z` });
}

/** The server's answer; null if it has gone or the card has been replaced. */
async function ask(path, body) {
  try {
    const response = await fetch(path, body && { method: "POST", body: JSON.stringify(body) });
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

/** Runs `work` now, or once more after the run that is under way. */
function oneAtATime(work) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      await work();
    }
    running = false;
  };
}

// Hovering.

const holds = (box, x, y) => box && box[0] <= x && x < box[2] && box[1] <= y && y < box[3];
const area = ({ region: [x0, y0, x1, y1] }) => (x1 - x0) * (y1 - y0);

/** The anchor whose label is under the pointer; or else, of each mark, the smallest region that is. */
function anchorsAt(frame, canvas, source) {
  const labelled = frame.anchors.filter((anchor) => anchor.label_box);
  const touched = labelled.find((anchor) => holds(anchor.label_box, ...canvas));
  if (touched) return [touched];
  const around = labelled.filter((anchor) => holds(anchor.region, ...source)).sort((a, b) => area(b) - area(a));
  return [...new Map(around.map((anchor) => [anchor.mark, anchor])).values()];
}

function hover(event, frame) {
  const bounds = frame.image.getBoundingClientRect();
  const [sx, sy, dx, dy] = frame.transform;
  const x = ((event.clientX - bounds.left) / bounds.width) * frame.size[0];
  const y = ((event.clientY - bounds.top) / bounds.height) * frame.size[1];
  const source = [(x - dx) / sx, (y - dy) / sy];
  const anchors = anchorsAt(frame, [x, y], source);
  frame.hovered.replaceChildren(...anchors.map((anchor) => outline(anchor.region)));
  const [column, row] = source.map(Math.floor);
  const pixel = holds([0, 0, ...frame.source_size], ...source) ? `x ${column}, y ${row}` : "margin";
  const tip = $("tip");
  tip.textContent = [...anchors.map((anchor) => anchor.label), pixel].join("  ");
  tip.hidden = false;
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
}

// Cards.

function figure(card, frame, index) {
  const [sx, sy, dx, dy] = frame.transform;
  const layers = svg("svg", { viewBox: `0 0 ${frame.size.join(" ")}`, preserveAspectRatio: "none" });
  for (const name of ["hovered", "places", "answer"]) {
    frame[name] = svg("g", { class: name, transform: `matrix(${sx} 0 0 ${sy} ${dx} ${dy})` });
    layers.append(frame[name]);
  }
  frame.image = Object.assign(new Image(), { src: `cards/${card.id}/${index}`, alt: card.images[index] });
  const node = element("figure", "", frame.image, layers);
  node.onpointermove = (event) => hover(event, frame);
  node.onpointerleave = () => {
    frame.hovered.replaceChildren();
    $("tip").hidden = true;
  };
  return node;
}

function message({ role, parts }) {
  const part = (each) =>
    typeof each === "string" ? element("pre", "", each) : element("p", "attached", `picture, ${each.join(" × ")} px`);
  return element("section", "prompt", element("h3", "", role), ...parts.map(part));
}

function article(card) {
  const chosen = Object.entries(card.variant).map(([key, value]) => (key === "variant" ? value : `${key}: ${value}`));
  card.decoded = element("pre", "decoded");
  card.review = element("div", "review");
  return element(
    "article",
    card.stale ? "stale" : "",
    element("h2", "", [card.images.join(", "), ...chosen].join("  ·  ")),
    element("div", "frames", ...card.frames.map((frame, index) => figure(card, frame, index))),
    element("div", "text", card.decoded, ...card.messages.map(message), card.review),
  );
}

const review = oneAtATime(async () => {
  for (const card of shown.cards) {
    const found = shown.cards.includes(card) && shown === newest && (await ask(`cards/${card.id}/review`));
    if (!found) return;
    card.review.replaceChildren(
      ...found.figures.map((text) => element("p", "figures", text)),
      ...found.warnings.map((text) => element("pre", "warning", text)),
    );
  }
});

const decode = oneAtATime(async () => {
  const reply = $("reply").value;
  const decoded = (reply.trim() && (await ask("decode", { reply }))) || {};
  for (const card of shown?.cards ?? []) {
    const { status, summary = "", places = [], answer } = decoded[card.id] ?? {};
    const lines = places.map(({ label, point }) => `${label} is at x ${Math.round(point[0])}, y ${Math.round(point[1])}`);
    card.decoded.textContent = [summary, ...lines].join("\n");
    card.decoded.className = `decoded ${status === "ok" ? "good" : "bad"}`;
    card.frames.forEach((frame, index) => {
      const here = places.filter((place) => place.frame === index);
      frame.places.replaceChildren(...here.flatMap((place) => [outline(place.region), outline(place.point)]));
      frame.answer.replaceChildren(...(answer?.frame === index ? [outline(answer.numbers)] : []));
    });
  }
});

// The page.

function setStatus(text, good) {
  Object.assign($("status"), { textContent: text, className: good ? "good" : "bad" });
}

async function show(view) {
  if (!newest || !document.hasFocus()) $("question").value = view.question;
  newest = view;
  const articles = view.cards.map(article);
  // The old pictures stay until the new ones are ready, so that nothing flickers.
  await Promise.allSettled(view.cards.flatMap((card) => card.frames.map((frame) => frame.image.decode())));
  if (newest !== view) return;
  shown = view;
  $("cards").replaceChildren(...articles);
  $("tip").hidden = true;
  document.title = $("name").textContent = view.name;
  $("errors").textContent = view.errors.join("\n\n");
  $("errors").hidden = !view.errors.length;
  const kept = view.cards.some((card) => card.stale) ? "; showing the last good picture" : "";
  setStatus(view.errors.length ? `error${kept}` : "up to date", !view.errors.length);
  const first = view.page * view.per_page;
  const last = Math.min(first + view.per_page, view.total);
  $("pager").hidden = view.total <= view.per_page;
  $("range").textContent = `${first + 1}–${last} of ${view.total.toLocaleString("en")}`;
  $("previous").disabled = first === 0;
  $("next").disabled = last === view.total;
  await decode();
  review();
}

const turn = (pages) => ask("show", { page: (newest?.page ?? 0) + pages, question: $("question").value });
$("previous").onclick = () => turn(-1);
$("next").onclick = () => turn(1);
$("question").oninput = oneAtATime(() => turn(0));
$("reply").oninput = decode;

const events = new EventSource("events");
events.onmessage = (event) => show(JSON.parse(event.data));
events.onerror = () => setStatus("scaffoldc watch has stopped", false);
