// Draws the report's data. Every string from it goes into a text node, and never into markup.
// Nodes of different graphs are kin if they stem from the same node of the model.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const VIEWS = ["model", "operators", "kernels"];
const LETTER = 6.65, ROW = 18, HEAD = 36, MARGIN = 16, MOST_LISTED = 500;
const $ = (id) => document.getElementById(id);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

function fill(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[key] = value;
    else element.setAttribute(key, value);
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// The graphs

function index(items, keysOf) {
  const map = new Map();
  for (const item of items)
    for (const key of keysOf(item)) map.has(key) ? map.get(key).push(item) : map.set(key, [item]);
  return (keys) => [...new Set(keys.flatMap((key) => map.get(key) ?? []))];
}

const isPort = (node) => node.role === "input" || node.role === "output";
const keysOf = (node) => (isPort(node) ? [`${node.role}\n${node.title}`] : node.sources);
const inView = {};
for (const view of VIEWS) {
  data[view].nodes.forEach((node, at) => Object.assign(node, { view, at, edges: [] }));
  for (const edge of data[view].edges) for (const end of edge.slice(0, 2)) data[view].nodes[end].edges.push(edge);
  inView[view] = index(data[view].nodes, keysOf);
}
const kernels = data.kernels.nodes.filter((node) => node.role === "kernel");
kernels.forEach((kernel, at) => (kernel.number = at + 1));
const missedAt = index(data.missed, (remark) => remark.sources);

const kin = (node, view) => (view === node.view ? [node] : inView[view](keysOf(node)).sort((a, b) => a.at - b.at));
const kernelsOf = (node) => kin(node, "kernels").filter((other) => other.role === "kernel");
// Those that compute something come first, since there may be no room for all.
const operatorsOf = (kernel) =>
  kernel.operators.map((at) => data.operators.nodes[at]).sort((a, b) => !!a.only_moves - !!b.only_moves);

function colour(node) {
  if (isPort(node) || (node.view === "kernels" && !node.device)) return "plain";
  if (kernels.length) return kernelsOf(node).at(-1)?.device ?? "gone";
  return node.view !== "model" || kin(node, "operators").length ? "plain" : "gone";
}

// Drawing

// Exporters' names differ at their ends.
const tail = (text, room) => (text.length <= room ? text : "…" + text.slice(text.length - room + 1));
const head = (text, room) => (text.length <= room ? text : text.slice(0, room - 1) + "…");
const label = (x, y, kind, text, anchor = "start") => svg("text", { x, y, class: kind, "text-anchor": anchor }, text);

function drawRows(kernel, room) {
  const [, , width, height] = kernel.box, operators = operatorsOf(kernel);
  const rows = Math.floor((height - HEAD) / ROW);
  return operators.slice(0, rows).flatMap((operator, row) => {
    const y = HEAD + row * ROW, more = row === rows - 1 && operators.length > rows;
    const title = more ? `and ${operators.length - row} more` : head(operator.title, room - 1);
    const left = room - title.length - 2;
    return [
      svg("rect", { class: "row", x: 4, y, width: width - 8, height: ROW - 2, rx: 2 }),
      label(8, y + 12, operator.only_moves ? "note" : "", title),
      !more && left > 4 && label(width - 8, y + 12, "note", tail(operator.sources[0] ?? "", left), "end"),
    ];
  });
}

function drawNode(node) {
  const [x, y, width, height] = node.box, room = Math.floor((width - 14) / LETTER);
  const isKernel = node.role === "kernel", owner = !isKernel && !isPort(node) && kernelsOf(node).at(-1);
  const corner = isKernel ? node.device.toUpperCase() : owner ? `#${owner.number}` : "";
  const flag = missedAt(node.sources).length ? "! " : "";
  const title = isKernel ? `#${node.number} ${node.title}` : node.title;
  const note = isKernel || isPort(node) ? head(node.type, room) : tail(node.sources[0] ?? node.type, room);
  node.element = svg(
    "g",
    { class: `node ${colour(node)}`, transform: `translate(${x} ${y})`, onclick: () => select(node) },
    svg("title", {}, [title, node.type, ...node.sources.slice(0, 12)].join("\n")),
    svg("rect", { width, height, rx: isPort(node) ? 14 : 4 }),
    flag && label(7, 15, "flag", flag),
    label(7 + flag.length * LETTER, 15, "title", head(title, room - flag.length - corner.length - 1)),
    corner && label(width - 7, 15, "note", corner, "end"),
    label(7, 29, "note", note),
    isKernel && drawRows(node, room),
    node.edges.some((edge) => edge.length === 2 && edge[1] === node.at) && svg("circle", { cx: 14, cy: -3, r: 3 }),
  );
  return node.element;
}

function edgePath(view, edge) {
  if (edge.length > 2) return `M${edge.slice(2, 4)}C${edge.slice(4)}`;
  const [a, b] = edge.map((at) => data[view].nodes[at].box);
  return `M${a[0] + a[2] / 2},${a[1] + a[3]}L${b[0] + 14},${b[1] - 3}`;
}

class Pane {
  constructor(id, heading, views) {
    const shown = views.filter(([view]) => data[view].nodes.length);
    $(id).hidden = !shown.length;
    this.canvas = $(id).querySelector(".canvas");
    this.pictures = {};
    this.marked = new Set();
    this.scale = 1;
    this.buttons = shown.map(([view, name]) => [view, html("button", { onclick: () => this.show(view) }, name)]);
    fill($(id).querySelector(".bar"), {}, [
      html("b", {}, heading),
      shown.length > 1 ? this.buttons.map(([, button]) => button) : [],
      html("span", { class: "gap" }),
      html("button", { title: "Zoom out", onclick: () => this.zoom(this.scale / 1.4) }, "−"),
      html("button", { title: "Zoom in", onclick: () => this.zoom(this.scale * 1.4) }, "+"),
      html("button", { title: "Fit the width", onclick: () => this.zoom(this.fittingScale()) }, "Fit"),
    ]);
    this.listen();
    this.first = shown[0]?.[0];
  }

  listen() {
    new ResizeObserver(() => this.view && this.reveal()).observe(this.canvas);
    this.canvas.onscroll = () => this.reveal();
    this.canvas.onpointermove = (event) => {
      if (event.buttons === 1 && event.pointerType === "mouse" && event.target !== this.canvas)
        this.canvas.scrollBy(-event.movementX, -event.movementY);
    };
    this.canvas.onwheel = (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoom(this.scale * Math.exp(-event.deltaY / 300));
    };
  }

  size() {
    return data[this.view].size.map((extent) => extent + 2 * MARGIN);
  }

  fittingScale() {
    return Math.min(1, (this.canvas.clientWidth - MARGIN) / this.size()[0]);
  }

  show(view) {
    const graph = data[(this.view = view)];
    this.pictures[view] ??= svg(
      "svg",
      { viewBox: `${-MARGIN} ${-MARGIN} ${this.size().join(" ")}` },
      graph.edges.filter((edge) => edge.length > 2).map((edge) => svg("path", { d: edgePath(view, edge) })),
      svg("g", { class: "lit" }),
      svg("g", { class: "nodes" }),
    );
    this.canvas.replaceChildren(this.pictures[view]);
    for (const [name, button] of this.buttons) button.classList.toggle("on", name === view);
    this.zoom(this.fittingScale() >= 0.6 ? this.fittingScale() : 0.75);
    this.centre(graph.nodes.reduce((top, node) => (node.box[1] < top.box[1] ? node : top)));
    this.mark();
  }

  // What is in the middle stays there.
  zoom(scale) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight, scrollWidth, scrollHeight } = this.canvas;
    const x = (scrollLeft + clientWidth / 2) / scrollWidth, y = (scrollTop + clientHeight / 2) / scrollHeight;
    this.scale = Math.min(3, Math.max(0.05, scale));
    const [width, height] = this.size().map((extent) => extent * this.scale);
    fill(this.pictures[this.view], { width, height }, []);
    this.canvas.scrollTo(x * this.canvas.scrollWidth - clientWidth / 2, y * this.canvas.scrollHeight - clientHeight / 2);
    this.reveal();
  }

  // Where the picture's origin is within the pane.
  origin() {
    const picture = this.pictures[this.view].getBoundingClientRect(), frame = this.canvas.getBoundingClientRect();
    return [picture.left - frame.left + MARGIN * this.scale, picture.top - frame.top + MARGIN * this.scale];
  }

  centre(node) {
    const [left, top] = this.origin(), [x, y, width, height] = node.box.map((number) => number * this.scale);
    const { clientWidth, clientHeight } = this.canvas;
    if (left + x < 0 || top + y < 0 || left + x + width > clientWidth || top + y + height > clientHeight)
      this.canvas.scrollBy(left + x + (width - clientWidth) / 2, top + y + (height - clientHeight) / 2);
    this.reveal();
  }

  // Only the nodes near the window are in the document, however large the graph is.
  reveal() {
    const top = -this.origin()[1] / this.scale, reach = this.canvas.clientHeight / this.scale;
    const isNear = ({ box }) => box[1] + box[3] > top - reach / 2 && box[1] < top + reach * 1.5;
    const layer = this.pictures[this.view].querySelector("g.nodes");
    for (const node of data[this.view].nodes) {
      if (!isNear(node)) {
        node.element?.remove();
        continue;
      }
      if (!node.element?.parentNode) layer.append(node.element ?? drawNode(node));
      node.element.classList.toggle("kin", this.marked.has(node));
      node.element.classList.toggle("picked", node === selected);
    }
  }

  // A node is shown with all the others in its kernel.
  mark() {
    if (!this.view || !selected) return;
    const own = kin(selected, this.view);
    this.marked = new Set([...own, ...kernelsOf(selected).flatMap((kernel) => kin(kernel, this.view))]);
    const edges = own.length === 1 ? own[0].edges : [];
    this.pictures[this.view].querySelector("g.lit").replaceChildren(
      ...edges.map((edge) => svg("path", { class: edge.length > 2 ? "lit" : "lit far", d: edgePath(this.view, edge) })),
    );
    if (own.length) this.centre(own[own.length >> 1]);
    else this.reveal();
  }
}

// The side panel

function item(node) {
  const isKernel = node.role === "kernel";
  const title = isKernel ? operatorsOf(node).map((operator) => operator.title).join(" + ") : "";
  return html(
    "button",
    { class: "item", onclick: () => select(node), "data-node": `${node.view}-${node.at}` },
    html("span", { class: `chip ${colour(node)}` }, isKernel ? `#${node.number} ${node.title}` : node.title),
    ` ${title} `,
    html("small", {}, isPort(node) ? node.type : (node.sources[0] ?? "")),
  );
}

function part(heading, open, contents) {
  const element = html("details", {}, html("summary", {}, heading));
  const complete = () => element.children.length === 1 && fill(element, {}, [contents()]);
  element.ontoggle = complete;
  if ((element.open = open)) complete();
  return element;
}

function nodesPart(heading, nodes) {
  return nodes.length > 0 && part(`${heading} (${nodes.length})`, nodes.length <= 12, () => nodes.map(item));
}

function irPart(heading, open, numbers) {
  const texts = [...new Set(numbers)].filter((at) => at !== undefined).map((at) => data.listings[at]);
  return texts.length > 0 && part(heading, open, () => html("pre", {}, texts.join("\n")));
}

function describe(node) {
  const all = data[node.view].nodes, own = kernelsOf(node), isKernel = node.role === "kernel";
  const irOf = (view) => kin(node, view).map((other) => other.ir);
  const ends = (mine, theirs) => node.edges.filter((edge) => edge[mine] === node.at).map((edge) => all[edge[theirs]]);
  const launchOf = (kernel) => data.kernels.nodes[kernel.chained_to] ?? kernel;
  $("details").replaceChildren();
  fill($("details"), {}, [
    html("h2", {}, isKernel ? `Kernel ${node.number}: ${node.title}, on the ${node.device.toUpperCase()}` : node.title),
    html("p", {}, html("small", {}, [!isKernel && node.sources[0], node.type, node.schedule].filter(Boolean).join(" · "))),
    colour(node) === "gone" && html("p", {}, "It runs no code: it was folded, merged or dropped, or only renames memory."),
    isKernel && launchOf(node) !== node && html("p", {}, `It runs line by line, in the launch of kernel ${launchOf(node).number}.`),
    missedAt(node.sources).map((remark) => html("p", { class: "missed" }, remark.message)),
    node.view !== "model" && !isPort(node) && nodesPart("Source nodes", kin(node, "model")),
    !isKernel && nodesPart("Kernels", own),
    irPart("IR as read", node.view === "model", irOf("model")),
    irPart("Graph IR", node.view !== "model", irOf("operators")),
    irPart("Tile IR", isKernel, irOf("kernels")),
    irPart("Loop IR", false, own.map((kernel) => launchOf(kernel).loop_ir)),
    nodesPart("Reads", ends(1, 0)),
    nodesPart("Read by", ends(0, 1)),
  ]);
  $("details").scrollTop = 0;
}

function markItem() {
  $("list").querySelector(".on")?.classList.remove("on");
  const row = selected && [selected, ...kernelsOf(selected)]
    .map((node) => $("list").querySelector(`[data-node="${node.view}-${node.at}"]`)).find(Boolean);
  row?.classList.add("on");
  row?.scrollIntoView({ block: "nearest" });
}

function select(node) {
  selected = node;
  for (const pane of panes) pane.mark();
  describe(node);
  markItem();
  history.replaceState(null, "", `#${node.view}-${node.at}`);
}

function missedItem(remark) {
  const node = VIEWS.flatMap((view) => inView[view](remark.sources.slice(0, 1)))[0];
  return html("button", { class: "item wraps", onclick: () => node && select(node) }, remark.message);
}

// Every layer misses the same fusions, so they are grouped by their reason, without its names.
function missedItems() {
  const reasonOf = ({ message }) => message.slice(message.indexOf(": ") + 1).trim().replace(/\S*[\d/]\S*/g, "…");
  const withReason = index(data.missed, (remark) => [reasonOf(remark)]);
  return [...new Set(data.missed.map(reasonOf))].map((reason) => {
    const remarks = withReason([reason]);
    return part(`${reason} (${remarks.length})`, data.missed.length <= 8, () => remarks.map(missedItem));
  });
}

function found(words) {
  const has = (text) => text.toLowerCase().includes(words.toLowerCase());
  const matches = (node) => has(node.title) || (node.view === "model" || !data.model.nodes.length) && node.sources.some(has);
  const nodes = VIEWS.flatMap((view) => data[view].nodes.filter((node) => matches(node) &&
    (view === "model" || node.role === "kernel" || !kin(node, "model").some(matches))));
  const more = nodes.length - MOST_LISTED;
  return [...nodes.slice(0, MOST_LISTED).map(item), more > 0 && html("p", {}, `and ${more} more`)].filter(Boolean);
}

const tabs = [
  [`Kernels (${kernels.length})`, () => kernels.map(item), "This compilation made no kernels."],
  [`Missed fusions (${data.missed.length})`, missedItems, "No fusion was missed."],
  ["Summary", () => [html("pre", {}, data.summary)]],
].map(([name, contents, otherwise]) => {
  const tab = html("button", { onclick: () => (($("search").value = ""), showList(tab, contents(), otherwise)) }, name);
  return tab;
});

function showList(tab, rows, otherwise) {
  for (const other of tabs) other.classList.toggle("on", other === tab);
  $("list").replaceChildren();
  fill($("list"), {}, rows.length ? rows : [html("p", {}, otherwise)]).scrollTop = 0;
  markItem();
}

// The page

let selected = null;
const panes = [
  new Pane("before", "Before", [["model", "Model"]]),
  new Pane("after", "After", [["kernels", "Kernels"], ["operators", "Operators"]]),
];
const operatorCount = (view) => data[view].nodes.filter((node) => node.role === "operator").length;
const colours = new Set(VIEWS.flatMap((view) => data[view].nodes.map(colour)));

document.title = `${data.input} · gopt`;
$("title").append(data.input);
$("totals").append([
  data.model.nodes.length && `${count(operatorCount("model"), "node")} → ${count(operatorCount("operators"), "operator")}`,
  data.kernels.nodes.length && count(kernels.length, "kernel"),
].filter(Boolean).join(" → ") + (data.target && ` for ${data.target}`));
fill($("legend"), {}, [["cpu", "CPU"], ["gpu", "GPU"], ["gone", "no code"]]
  .filter(([kind]) => colours.has(kind)).map(([kind, name]) => html("span", { class: `chip ${kind}` }, name)));
fill($("tabs"), {}, tabs);
$("details").append(html("small", {}, "Select a node or a kernel to see where it came from, and its IR at every level."));

$("search").oninput = () => ($("search").value ? showList(null, found($("search").value), "Nothing has that name.") : tabs[0].click());
$("search").onkeydown = (event) => event.key === "Enter" && $("list").querySelector(".item")?.click();
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === $("search")) return;
  event.preventDefault();
  $("search").focus();
};

for (const pane of panes) if (pane.first) pane.show(pane.first);
tabs[kernels.length ? 0 : 2].click();
const [linkedView, linkedAt] = location.hash.slice(1).split("-");
if (VIEWS.includes(linkedView) && data[linkedView].nodes[Number(linkedAt)]) select(data[linkedView].nodes[Number(linkedAt)]);
