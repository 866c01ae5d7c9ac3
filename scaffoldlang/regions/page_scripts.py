"""The JavaScript that finds a page's controls. It changes nothing in the page.

A control is `{box, points, role, text, id}`, with the best of its points first.
"""

_SHARED = """
const parentOf = node => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
const corners = rect => [rect.left, rect.top, rect.right, rect.bottom];
const clip = (a, b) => a.map((value, i) => (i < 2 ? Math.max : Math.min)(value, b[i]));
const area = box => (box[2] - box[0]) * (box[3] - box[1]);
const holds = (box, [x, y]) => box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3];
const isShown = element => element.checkVisibility({opacityProperty: true, visibilityProperty: true});

function elementAt([x, y]) {
  let found = document.elementFromPoint(x, y);
  while (found?.shadowRoot) {
    const root = found.shadowRoot, inner = root.elementsFromPoint(x, y).find(each => root.contains(each));
    if (!inner) break;
    found = inner;
  }
  return found;
}

// The part of the viewport that scrolling and clipping ancestors leave to an element.
function windowOf(element) {
  let box = [0, 0, innerWidth, innerHeight], position = getComputedStyle(element).position;
  for (let at = parentOf(element); at && at !== document.body && position !== "fixed"; at = parentOf(at)) {
    const style = getComputedStyle(at), edges = corners(at.getBoundingClientRect());
    if (position === "absolute" && style.position === "static") continue;
    position = style.position;
    if (at === document.documentElement || ["inline", "contents"].includes(style.display)) continue;
    const overflows = [style.overflowX, style.overflowY];
    box = clip(box, edges.map((edge, i) => overflows[i % 2] === "visible" ? box[i] : edge));
  }
  return box;
}
"""

CONTROLS = (
    "inFrame => {"
    + _SHARED
    + r"""
const ROLES = new Set(("button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio " +
  "option radio searchbox slider spinbutton switch tab textbox treeitem").split(" "));
const INPUTS = {button: "button", submit: "button", reset: "button", image: "button", file: "button",
  color: "button", checkbox: "checkbox", radio: "radio", range: "slider", number: "spinbutton",
  search: "searchbox"};
const TAGS = {button: "button", summary: "button", textarea: "textbox", option: "option"};

function childrenOf(element) {
  const slotted = element.assignedNodes?.() ?? [];
  return slotted.length ? slotted : [...(element.shadowRoot ?? element).childNodes];
}

function roleOf(element) {
  const tag = element.localName, given = element.getAttribute("role")?.trim().split(/\s+/)[0];
  if (ROLES.has(given)) return given;
  if (tag === "input") return INPUTS[element.type] ?? "textbox";
  if (tag === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
  if (tag === "label") return element.control && roleOf(element.control);
  if (element.matches("a[*|href]")) return "link";
  if (element.matches("video[controls], audio[controls]")) return tag;
  return element.isContentEditable && !parentOf(element)?.isContentEditable ? "textbox" : TAGS[tag];
}

// Listeners cannot be seen from a page, so other elements go by these signs.
function seemsClickable(element) {
  const hand = each => each && getComputedStyle(each).cursor === "pointer";
  if (element.matches("html, body, iframe, frame, slot")) return false;
  return element.onclick || element.matches("[tabindex]:not([tabindex^='-']), [draggable=true]") ||
    (hand(element) && !hand(parentOf(element)));
}

// Every control, and for each element the control that a click on it reaches.
const roles = new Map(), owners = new Map();
(function visit(element, owner) {
  const part = owner && !["clickable", "listbox"].includes(roles.get(owner)) && !element.onclick;
  const role = roleOf(element) || (!part && seemsClickable(element) && "clickable");
  if (role) roles.set(owner = element, role);
  owners.set(element, element.matches("iframe, frame") ? null : owner);
  for (const child of childrenOf(element)) if (child.nodeType === Node.ELEMENT_NODE) visit(child, owner);
})(document.documentElement);

function wordsIn(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeType !== Node.ELEMENT_NODE || node.matches("style, script, select, textarea")) return "";
  const {display, visibility} = getComputedStyle(node);
  if ((display === "none" || visibility === "hidden") && node.localName !== "title") return "";
  const words = node.getAttribute("aria-label") || node.getAttribute("alt") ||
    childrenOf(node).map(wordsIn).join("");
  return display === "inline" && !node.matches("br, img") ? words : ` ${words} `;
}

// Its name. What has been typed into an input is never read.
function textOf(element) {
  const root = element.getRootNode(), ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  const names = [
    ids.map(id => root.getElementById(id)?.textContent ?? "").join(" "),
    element.getAttribute("aria-label"),
    [...(element.labels ?? [])].map(wordsIn).join(" "),
    element.matches("input:is([type=button],[type=submit],[type=reset])") ? element.value : wordsIn(element),
    ...["placeholder", "title"].map(name => element.getAttribute(name)),
    element.selectedOptions?.[0]?.label,
    element.getAttribute("name"),
  ];
  const name = names.map(each => (each ?? "").replace(/\s+/g, " ").trim()).find(Boolean) ?? "";
  return [...name.slice(0, 200)].slice(0, 80).join("");
}

function isUsable(element) {
  const control = element.localName === "label" ? element.control ?? element : element;
  if (control.matches(":disabled") || element.closest("[aria-disabled=true]")) return false;
  // Pages often lay a transparent input over a drawing of one.
  const standsIn = element.matches("select, input:is([type=checkbox],[type=radio],[type=file],[type=range])");
  const boxless = getComputedStyle(element).display === "contents";
  let drawn = standsIn || boxless ? parentOf(element) : element;
  while (drawn && getComputedStyle(drawn).display === "contents") drawn = parentOf(drawn);
  return drawn && isShown(drawn);
}

// A wrapped link has a box for each line, and an inline one does not grow to hold its picture.
function boxesOf(element) {
  const rects = [...element.getClientRects()];
  if (["inline", "contents"].includes(getComputedStyle(element).display))
    for (const child of element.children)
      if (!["absolute", "fixed"].includes(getComputedStyle(child).position))
        rects.push(...child.getClientRects());
  const inView = rect => rect.bottom > 0 && rect.top < innerHeight;
  return rects.filter(inView).map(rect => clip(corners(rect), windowOf(element)))
    .filter(box => box[2] - box[0] >= 2 && box[3] - box[1] >= 2).sort((a, b) => area(b) - area(a));
}

// Points with room around them come first. In a frame all are kept, since the page may cover some.
function pointsOn(element, boxes) {
  const stops = (from, to) => [...[0.5, 0.25, 0.75].map(at => from + at * (to - from)), from + 3, to - 3];
  const hits = point => owners.get(elementAt(point)) === element, roomy = [], tight = [];
  for (const box of boxes)
    for (const y of stops(box[1], box[3]))
      for (const x of stops(box[0], box[2])) {
        if (!holds(box, [x, y]) || !hits([x, y])) continue;
        const free = [[-2, -2], [2, -2], [-2, 2], [2, 2]].every(([dx, dy]) => hits([x + dx, y + dy]));
        (free ? roomy : tight).push([x, y]);
        if (free && !inFrame) return roomy;
      }
  return [...roomy, ...tight];
}

const found = new Map();
for (const [element, role] of roles) {
  const boxes = boxesOf(element), hits = boxes.length && isUsable(element) ? pointsOn(element, boxes) : [];
  if (!hits.length) continue;
  // A box round the end of one line and the start of the next would hold mostly other words.
  const whole = [0, 1, 2, 3].map(i => (i < 2 ? Math.min : Math.max)(...boxes.map(each => each[i])));
  const filled = boxes.reduce((sum, each) => sum + area(each), 0) > area(whole) / 2;
  const box = filled ? whole : boxes.find(each => holds(each, hits[0]));
  const points = hits.filter(point => holds(box, point));
  const id = (element.localName === "label" ? element.control ?? element : element).getAttribute("id");
  found.set(element, {box, points, role, text: textOf(element), id});
}
// A label stands for its control only where that cannot be clicked itself.
return [...found].filter(([element]) => !found.has(element.control)).map(([, control]) => control);
}"""
)
"""Takes whether the document is in a frame, and gives its controls."""

THROUGH_FRAME = (
    "(frame, controls) => {"
    + _SHARED
    + """
const rect = frame.getBoundingClientRect(), style = getComputedStyle(frame);
const sx = rect.width / frame.offsetWidth, sy = rect.height / frame.offsetHeight;
const left = rect.left + (frame.clientLeft + parseFloat(style.paddingLeft)) * sx;
const top = rect.top + (frame.clientTop + parseFloat(style.paddingTop)) * sy;
const moved = values => values.map((value, i) => i % 2 ? top + value * sy : left + value * sx);
return !isShown(frame) ? [] : controls.flatMap(control => {
  const box = clip(moved(control.box), windowOf(frame));
  const points = control.points.map(moved).filter(point => holds(box, point) && elementAt(point) === frame);
  return points.length ? [{...control, box, points}] : [];
});
}"""
)
"""Takes a frame's element and its controls, and gives those that its document shows, in that one's pixels."""

TO_SCREENSHOT = (
    "([controls, inDevicePixels]) => {"
    + _SHARED
    + """
const view = visualViewport, scale = view.scale * (inDevicePixels ? devicePixelRatio : 1);
const seen = [view.offsetLeft, view.offsetTop, view.offsetLeft + view.width, view.offsetTop + view.height];
const moved = values => values.map((value, i) => (value - seen[i % 2]) * scale);
return controls.flatMap(control => {
  const point = control.points.find(each => holds(seen, each));
  return point ? [{...control, box: moved(clip(control.box, seen)), points: [moved(point)]}] : [];
});
}"""
)
"""A phone shrinks a page that is wider than its screen, which `visualViewport` tells."""
