// Text from specs, file names and replies reaches the page only as text nodes, never as markup.

const $ = (id) => document.getElementById(id);
let page = 0;
let snapshot; // the id of the files' state that is shown
let commandQuestion = null; // the `-q` of the command, as last heard
let firstTurns = []; // of the cards on the page
// These two go by a card's title, so that they last through saves.
const laterReplies = new Map();
let enlarged = null;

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

/** The server's answer; null if it has gone or no longer knows the turn. */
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

function hover(event, { frame, image, hovered }) {
  const bounds = image.getBoundingClientRect();
  const [sx, sy, dx, dy] = frame.transform;
  const x = ((event.clientX - bounds.left) / bounds.width) * frame.size[0];
  const y = ((event.clientY - bounds.top) / bounds.height) * frame.size[1];
  const source = [(x - dx) / sx, (y - dy) / sy];
  const anchors = anchorsAt(frame, [x, y], source);
  hovered.replaceChildren(...anchors.map((anchor) => outline(anchor.region)));
  const [column, row] = source.map(Math.floor);
  const pixel = holds([0, 0, ...frame.source_size], ...source) ? `x ${column}, y ${row}` : "margin";
  const tip = $("tip");
  tip.textContent = [...anchors.map((anchor) => anchor.label), pixel].join("  ");
  tip.hidden = false;
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
}

// Turns. Each `...View` function gives an object whose `node` goes on the page.

function pictureView({ number, size, url }, frame, key) {
  const [sx, sy, dx, dy] = frame.transform;
  const view = { frame, image: new Image() };
  const layers = svg("svg", { viewBox: `0 0 ${frame.size.join(" ")}`, preserveAspectRatio: "none" });
  for (const name of ["hovered", "places", "answer"]) {
    view[name] = svg("g", { class: name, transform: `matrix(${sx} 0 0 ${sy} ${dx} ${dy})` });
    layers.append(view[name]);
  }
  Object.assign(view.image, { src: url, alt: `Picture ${number + 1}` });
  view.image.style.setProperty("--width", `${size[0]}px`);
  view.image.style.setProperty("--ratio", size[0] / size[1]);
  const figure = element("figure", "", view.image, layers);
  figure.onpointermove = (event) => hover(event, view);
  figure.onpointerleave = () => {
    view.hovered.replaceChildren();
    $("tip").hidden = true;
  };
  view.node = Object.assign(element("div", enlarged === key ? "enlarged" : "", figure), { tabIndex: 0 });
  view.node.onclick = () => (enlarged = view.node.classList.toggle("enlarged") ? key : null);
  view.node.onkeydown = (event) => event.key === "Enter" && view.node.click();
  return view;
}

function message(turn, { role, parts }) {
  const link = ({ number, size }) =>
    Object.assign(element("a", "attached", `Download picture ${number + 1}, ${size.join(" × ")} px`), {
      href: `turns/${turn.id}/sent/${number}`,
      download: "",
    });
  const nodes = parts.map((part) => (typeof part === "string" ? element("pre", "", part) : link(part)));
  return element("section", "prompt", element("h3", "", role), ...nodes);
}

function copyButton(label, getText) {
  const button = element("button", "", label);
  button.onclick = async () => {
    const blob = getText().then((text) => new Blob([text], { type: "text/plain" }));
    const copying = navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
    button.textContent = await copying.then(() => "Copied", () => "Could not copy");
    setTimeout(() => (button.textContent = label), 1500);
  };
  return button;
}

/** The messages, with those of earlier turns folded, and the buttons that copy them. */
function request(turn) {
  const earlier = turn.messages.findLastIndex(({ role }) => role === "assistant") + 1;
  const nodes = turn.messages.map((each) => message(turn, each));
  const folded = element("details", "", element("summary", "", `${earlier} earlier messages`), ...nodes.splice(0, earlier));
  const texts = turn.messages.slice(earlier).flatMap(({ parts }) => parts.filter((part) => typeof part === "string"));
  const messages = async () => JSON.stringify((await ask(`turns/${turn.id}/messages`)) ?? (await Promise.reject()));
  const buttons = [copyButton("Copy text", async () => texts.join("\n\n")), copyButton("Copy messages", messages)];
  return [element("div", "actions", ...buttons), ...(earlier ? [folded] : []), ...nodes];
}

/** Each turn's reply brings on the next turn. The first is answered in the header, a later one in its own box. */
function turnView(turn, title, number) {
  const key = `${number} ${title}`;
  // Originals come before overlays, each in the order of the frames.
  const pictures = turn.messages
    .at(-1)
    .parts.filter((part) => typeof part !== "string")
    .map((part, at) => pictureView(part, turn.frames[at % turn.frames.length], `${at} ${key}`));
  const [decoded, review, next] = [element("pre", "decoded"), element("div", "review"), element("div", "next")];
  const text = element("div", "text", decoded, ...request(turn), review);
  const box = number === 1 ? $("reply") : element("textarea", "", laterReplies.get(key) ?? "");

  const decode = oneAtATime(async () => {
    const found = (box.value.trim() && (await ask(`turns/${turn.id}/reply`, { reply: box.value }))) || {};
    const { status, summary = "", places = [], answer } = found;
    const following = found.next && turnView(found.next, title, number + 1);
    await following?.ready;
    const lines = places.map(({ label, point }) => `${label} is at x ${Math.round(point[0])}, y ${Math.round(point[1])}`);
    decoded.textContent = [summary, ...lines].join("\n");
    decoded.className = `decoded ${status === "ok" ? "good" : "bad"}`;
    for (const view of pictures) {
      const here = places.filter((place) => place.frame === view.frame.index);
      view.places.replaceChildren(...here.flatMap((place) => [outline(place.region), outline(place.point)]));
      view.answer.replaceChildren(...(answer?.frame === view.frame.index ? [outline(answer.numbers)] : []));
    }
    next.replaceChildren(...(following ? [following.node] : []));
  });

  if (number > 1) {
    box.rows = 1;
    box.oninput = () => laterReplies.set(key, box.value) && decode();
    text.prepend(element("div", "bar", element("label", "", `Reply to turn ${number}`, box)));
  }
  const node = element("div", "turn", element("div", "pictures", ...pictures.map((view) => view.node)), text, next);
  const ready = Promise.allSettled([decode(), ...pictures.map((view) => view.image.decode())]);
  return { id: turn.id, node, review, decode, ready };
}

const review = oneAtATime(async () => {
  for (const view of firstTurns) {
    const found = view.node.isConnected && (await ask(`turns/${view.id}/review`));
    if (!found) continue;
    view.review.replaceChildren(
      ...found.figures.map((text) => element("p", "figures", text)),
      ...found.warnings.map((text) => element("pre", "warning", text)),
    );
  }
});

// The page.

function article({ title, errors, stale }, view) {
  const problems = errors.map((text) => element("pre", "error", text));
  return element("article", stale ? "stale" : "", element("h2", "", title), ...problems, view?.node ?? "");
}

function setStatus(text, good) {
  Object.assign($("status"), { textContent: text, className: good ? "good" : "bad" });
}

/** Fills a picker. Its choice stays for as long as it is among the `titles`. */
function offer(select, all, titles) {
  const chosen = select.value;
  const values = ["", ...titles];
  select.hidden = titles.length < 2;
  if (JSON.stringify(values) === JSON.stringify([...select.options].map((option) => option.value))) return;
  select.replaceChildren(...values.map((value) => new Option(value || all, value, false, value === chosen)));
}

function show(found, views) {
  $("cards").replaceChildren(...found.cards.map((card, at) => article(card, views[at])));
  $("tip").hidden = true;
  document.title = $("name").textContent = found.name;
  $("errors").textContent = found.errors.join("\n\n");
  $("errors").hidden = !found.errors.length;
  const failed = found.errors.length || found.cards.some((card) => card.errors.length);
  const kept = found.cards.some((card) => card.stale) ? "; showing the last good picture" : "";
  setStatus(failed ? `error${kept}` : "up to date", !failed);
  offer($("image"), "All pictures", found.images);
  offer($("variant"), "All variants", found.variants);
  const first = found.page * found.per_page;
  const last = Math.min(first + found.per_page, found.total);
  $("pager").hidden = found.total <= found.per_page;
  $("range").textContent = `${first + 1}–${last} of ${found.total.toLocaleString("en")}`;
  $("previous").disabled = first === 0;
  $("next").disabled = last === found.total;
}

const update = oneAtATime(async () => {
  const [question, image, variant] = ["question", "image", "variant"].map((id) => $(id).value);
  const asked = page;
  const slow = setTimeout(() => setStatus("working", true), 700);
  const found = await ask("cards", { question: commandQuestion === null ? null : question, image, variant, page });
  clearTimeout(slow);
  snapshot = found?.snapshot;
  if (!found) return setStatus("scaffoldc watch has stopped", false);
  if (page === asked) page = found.page;
  // The box holds the only question. A command that is restarted with another one puts that there.
  if (found.question !== commandQuestion) {
    const restarted = commandQuestion !== null;
    $("question").value = commandQuestion = found.question;
    if (restarted) return void update();
  }
  const views = found.cards.map(({ turn, title }) => turn && turnView(turn, title, 1));
  firstTurns = views.filter(Boolean);
  // The old pictures stay until the new ones are ready, so that nothing flickers.
  await Promise.all(firstTurns.map((view) => view.ready));
  show(found, views);
  review();
});

function goTo(number) {
  page = Math.max(0, number);
  scrollTo(0, 0);
  update();
}

$("previous").onclick = () => goTo(page - 1);
$("next").onclick = () => goTo(page + 1);
$("image").onchange = $("variant").onchange = () => goTo(0);
$("question").oninput = update;
$("reply").oninput = () => firstTurns.forEach((view) => view.decode());
onkeydown = (event) => event.key === "Escape" && document.querySelector(".enlarged")?.click();

// A browser opens only six connections to a server, so one tab listens for changes and tells the others.
const loaded = update();
const tabs = new BroadcastChannel("changes");
const hear = ({ data }) => loaded.then(() => data === snapshot || update());
tabs.onmessage = hear;
navigator.locks.request("events", () => {
  const events = new EventSource("events");
  events.onmessage = events.onerror = ({ data = null }) => {
    tabs.postMessage(data);
    hear({ data });
  };
  return new Promise(() => {}); // the lock passes on when this tab is closed
});
