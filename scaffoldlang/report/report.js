"use strict";
// Text from the data and the model reaches the page only as text nodes.
//
// item:    [id, question, truth, categories, the truth's places, {arm: side}]
// side:    [mean score, "fixed" | "broke" | "same", [reply for each repeat]]
// reply:   [score, status, answer, note, the answer's places, ...turns]
// turn:    [[the prompt's paragraphs], reply, ...pictures]
// picture: [url, [width, height], [sx, sy, dx, dy] from source pixels]
// All texts but id and categories are places in `texts`, and urls are places in `urls`.
const { texts, urls, items, arms, n, shortened } = JSON.parse(document.getElementById("data").textContent);
const PAGE = 20;
const compared = arms.length > 1;
const [armBox, showBox, searchBox, count, cards, more] = ["arm", "show", "search", "count", "cards", "more"]
  .map((id) => document.getElementById(id));

const WORDS = { unparsed: "unreadable", refused: "refused", truncated: "cut off",
  not_found: "not found", rejected: "rejected", failed: "missing", unjudged: "no verdict" };
const anyReply = (status) => (sides) => sides.at(-1)[2].some((reply) => texts[reply[1]] === status);
const FILTERS = {
  all: ["all", () => true],
  ...(compared && {
    changed: ["fixed or broken", (sides) => sides.at(-1)[1] !== "same"],
    fixed: ["fixed", (sides) => sides.at(-1)[1] === "fixed"],
    broke: ["broken", (sides) => sides.at(-1)[1] === "broke"],
  }),
  wrong: [compared ? "wrong in both" : "wrong", (sides) => sides.every((side) => side[0] < 1 && side[1] === "same")],
  right: [compared ? "right in both" : "right", (sides) => sides.every((side) => side[0] === 1)],
  ...Object.fromEntries(Object.entries(WORDS).map(([status, word]) => [status, [word, anyReply(status)]])),
};

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function figure([url, [width, height], [sx, sy, dx, dy]], truth, answer) {
  const image = Object.assign(make("img"), { src: urls[url], width, height, alt: "a picture that was sent" });
  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}` });
  for (const [kind, places, radius] of [["truth", truth, width / 30], ["answer", answer, width / 60]]) {
    for (const place of places || []) {
      const [x, y, x1, y1] = place.map((value, i) => (i % 2 ? value * sy + dy : value * sx + dx));
      for (const name of ["edge", kind]) {
        if (place.length === 4) svg.append(shape("rect", { class: name, x, y, width: x1 - x, height: y1 - y }));
        // A small box gets a ring too, or it would pass for a part of the picture.
        if (place.length === 2 || Math.max(x1 - x, y1 - y) < radius) {
          svg.append(shape("circle", { class: name, cx: (x + (x1 ?? x)) / 2, cy: (y + (y1 ?? y)) / 2, r: radius }));
        }
      }
    }
  }
  const element = make("figure", "", image, svg);
  element.title = `Sent at ${width} x ${height} px`;
  element.addEventListener("click", () => element.classList.toggle("large"));
  return element;
}

function replyView([score, status, answer, note, places, ...turns], truth, title) {
  const verdict = WORDS[texts[status]] || (score === 1 ? "right" : score === 0 ? "wrong" : `score ${score}`);
  const isWholeReply = texts[answer] === texts[turns.at(-1)?.[1]] && texts[answer].length > 80;
  return make("div", "reply",
    title && make("p", "small", make("b", "", title)),
    ...turns.flatMap(([prompt, reply, ...pictures], i) => [
      turns.length > 1 && make("p", "quiet small", `Call ${i + 1} of ${turns.length}`),
      pictures.length && make("div", "pictures", ...pictures.map((picture) => figure(picture, truth, places))),
      make("details", "small", make("summary", "", "Prompt"), make("pre", "", prompt.map((i) => texts[i]).join("\n\n"))),
      make("pre", "said", texts[reply] || " "),
    ]),
    make("p", "",
      make("b", score === 1 ? "right" : "wrong", verdict),
      texts[answer] && !isWholeReply && ` \u00b7 read as ${texts[answer]}`),
    texts[note] && make("p", "quiet small", texts[note]));
}

const shownArms = () => (compared ? [0, Number(armBox.value)] : [0]);
const sidesOf = (item, shown) => shown.map((arm) => item[5][arm]);

function card(item) {
  const [id, question, truth, categories, places] = item;
  const shown = shownArms();
  const sides = sidesOf(item, shown);
  const change = sides.at(-1)[1];
  return make("article", "card",
    make("p", "quiet small", change !== "same" && make("span", `tag ${change}`, change), ` ${id}`, categories && ` \u00b7 ${categories}`),
    make("p", "question", texts[question]),
    make("p", "", make("span", "quiet", "Truth "), texts[truth],
      places && make("span", "quiet small", "  (drawn in green; the answer in red)")),
    make("div", "sides", ...sides.map((side, i) =>
      make("div", "", make("h3", "", arms[shown[i]]), ...side[2].map((reply, repeat, all) =>
        replyView(reply, places, all.length > 1 && `Repeat ${repeat + 1}`))))));
}

let lowered;
function holds(item, sides, word) {
  lowered ??= texts.map((text) => text.toLowerCase());
  const replies = sides.flatMap((side) => side[2].flatMap((reply) => reply.slice(5).map((turn) => turn[1])));
  return `${item[0]} ${item[3]}`.toLowerCase().includes(word) || [item[1], item[2], ...replies].some((i) => lowered[i].includes(word));
}

let found = [];
function showMore() {
  cards.append(...found.slice(cards.childElementCount, cards.childElementCount + PAGE).map(card));
  more.hidden = cards.childElementCount >= found.length;
}

function update() {
  const shown = shownArms();
  const word = searchBox.value.trim().toLowerCase();
  const held = items.filter((item) => shown.every((arm) => arm in item[5]));
  const searched = held.filter((item) => !word || holds(item, sidesOf(item, shown), word));
  for (const option of showBox.options) {
    const [label, keeps] = FILTERS[option.value];
    const kept = searched.filter((item) => keeps(sidesOf(item, shown)));
    option.textContent = `${label} (${kept.length.toLocaleString("en")})`;
    if (option.selected) found = kept;
  }
  const pictured = (item) => item[5][shown.at(-1)][2][0].slice(5).some((turn) => turn.length > 2);
  const rank = (item) => 2 * pictured(item) + (item[5][shown.at(-1)][1] !== "same");
  found.sort((a, b) => rank(b) - rank(a));
  const first = found.filter(pictured);
  count.textContent = `${found.length.toLocaleString("en")} of ${n.toLocaleString("en")} items`
    + (first.length < found.length ? `; ${first.length.toLocaleString("en")} with pictures` : "")
    + (held.length < n ? `. This page holds ${held.length.toLocaleString("en")}; answers.csv has all.` : "")
    + (word && shortened ? ". Long texts are shortened in the middle here; search answers.csv for all matches." : "");
  const top = document.getElementById("gallery").offsetTop;
  const scrolled = scrollY > top;
  cards.replaceChildren();
  showMore();
  if (scrolled) scrollTo(0, top);
}

document.getElementById("places").parentElement.hidden = !items.some((item) => item[4]);
arms.forEach((name, arm) => (arm || !compared) && armBox.append(new Option(name, arm)));
showBox.append(...Object.keys(FILTERS).map((key) => new Option("", key)));
for (const box of [armBox, showBox, searchBox]) box.addEventListener("input", update);
more.addEventListener("click", showMore);
for (const link of document.querySelectorAll("a[data-show]")) {
  link.addEventListener("click", () => {
    [armBox.value, showBox.value, searchBox.value] = [link.dataset.arm, link.dataset.show, ""];
    update();
  });
}
update();
