"use strict";
// Draws on plain 2D canvases, so the page needs neither WebGL nor a library. Users' text enters only as textContent.

const $ = (id) => document.getElementById(id);
const frames = [...document.querySelectorAll("script.frame")].map((block) => JSON.parse(block.textContent));
const pointBlocks = document.querySelectorAll("script.points");
const cssColour = (rgb) => "#" + rgb.toString(16).padStart(6, "0");
const asPixel = (rgb) => 0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16);
const HEIGHTS = Uint32Array.from(JSON.parse($("heights").textContent), asPixel);
const NEAR = 0.3;
const TRUTH = Symbol("true boxes");

const state = {
  index: 0,
  points: null,
  camera: null,
  drawn: [],
  hovered: null,
  timer: null,
  stale: {}
};
const filters = new Map();  // class name, or TRUTH: its checkbox and count

// ---- Geometry

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const along = (point, direction, length) => point.map((value, axis) => value + direction[axis] * length);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function decodePoints(index) {
  const bytes = atob(pointBlocks[index].textContent);
  const {unit, low, high} = frames[index];
  const xyz = new Float32Array(bytes.length / 2);
  for (let i = 0; i < xyz.length; i++) {
    xyz[i] = (((bytes.charCodeAt(2 * i) << 24) >> 16) | bytes.charCodeAt(2 * i + 1)) * unit;
  }
  const colours = new Uint32Array(xyz.length / 3);
  for (let i = 0; i < colours.length; i++) {
    const share = clamp((xyz[3 * i + 2] - low[2]) / Math.max(high[2] - low[2], 1), 0, 1);
    colours[i] = HEIGHTS[Math.floor(share * (HEIGHTS.length - 1))];
  }
  return {xyz, colours};
}

function lens() {
  const {target, turn, tilt, distance} = state.camera;
  const forward = [Math.cos(tilt) * Math.cos(turn), Math.cos(tilt) * Math.sin(turn), -Math.sin(tilt)];
  const right = [Math.sin(turn), -Math.cos(turn), 0];
  const up = [Math.sin(tilt) * Math.cos(turn), Math.sin(tilt) * Math.sin(turn), Math.cos(tilt)];
  return {forward, right, up, eye: along(target, forward, -distance), focal: 1.1 * Math.min(innerWidth, innerHeight)};
}

function toView(view, point) {
  const offset = along(point, view.eye, -1);
  return [dot(offset, view.right), dot(offset, view.up), dot(offset, view.forward)];
}

const toScreen =
    (view, [x, y, depth]) => [innerWidth / 2 + (view.focal * x) / depth, innerHeight / 2 - (view.focal * y) / depth];

// Adds the part of a line that is in front of the eye to a path.
function addLine(path, view, from, to) {
  let [a, b] = [toView(view, from), toView(view, to)].sort((p, q) => p[2] - q[2]);
  if (b[2] <= NEAR) return;
  if (a[2] < NEAR) a = along(a, along(b, a, -1), (NEAR - a[2]) / (b[2] - a[2]));
  path.moveTo(...toScreen(view, a));
  path.lineTo(...toScreen(view, b));
}

// A point given as shares of the box's length, width and height, from its centre.
function inBox(box, shares) {
  const point = shares.map((share, axis) => share * box.size[axis]);
  for (const [angle, a, b] of [[box.roll ?? 0, 1, 2], [box.pitch ?? 0, 2, 0], [box.yaw, 0, 1]]) {
    const [c, s] = [Math.cos(angle), Math.sin(angle)];
    [point[a], point[b]] = [c * point[a] - s * point[b], s * point[a] + c * point[b]];
  }
  return along(point, box.center, 1);
}

const CORNERS = [0, 1, 2, 3, 4, 5, 6, 7].map((i) => [(i & 1) - 0.5, ((i >> 1) & 1) - 0.5, (i >> 2) - 0.5]);
const FACES = [[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]];

function shapeOf(view, box) {
  const corners = CORNERS.map((shares) => inBox(box, shares));
  const edges = new Path2D();
  corners.forEach((corner, i) => [1, 2, 4].forEach((bit) => i & bit || addLine(edges, view, corner, corners[i | bit])));
  const nose = inBox(box, [0.5 + (0.4 * box.size[1]) / Math.max(box.size[0], 0.1), 0, -0.5]);
  addLine(edges, view, corners[1], nose);
  addLine(edges, view, corners[3], nose);
  const seen = corners.map((corner) => toView(view, corner));
  const faces = FACES.filter((face) => face.every((i) => seen[i][2] > NEAR)).map((face) => {
    const path = new Path2D();
    face.forEach((i) => path.lineTo(...toScreen(view, seen[i])));
    return path;
  });
  const highest = Math.min(...seen.filter((corner) => corner[2] > NEAR).map((corner) => toScreen(view, corner)[1]));
  return {box, edges, faces, highest, top: toView(view, inBox(box, [0, 0, 0.5]))};
}

// ---- Drawing

function fitted(canvas, ratio) {
  const [width, height] = [innerWidth, innerHeight].map((side) => Math.max(Math.round(side * ratio), 1));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, {width, height});
  return canvas.getContext("2d");
}

function drawCloud(view) {
  const ratio = Math.min(devicePixelRatio, 2);
  const context = fitted($("cloud"), ratio);
  const {width, height} = context.canvas;
  if (state.image?.width !== width || state.image?.height !== height) {
    state.image = context.createImageData(width, height);
    state.depths = new Float32Array(width * height);
  }
  const pixels = new Uint32Array(state.image.data.buffer).fill(0);
  const depths = state.depths.fill(Infinity);
  const {xyz, colours} = state.points;
  const [[rx, ry], [ux, uy, uz], [fx, fy, fz], [ex, ey, ez]] = [view.right, view.up, view.forward, view.eye];
  const focal = view.focal * ratio;
  const smallest = Math.round(ratio * (colours.length < 60000 ? 2 : 1));
  for (let i = 0; i < colours.length; i++) {
    const x = xyz[3 * i] - ex, y = xyz[3 * i + 1] - ey, z = xyz[3 * i + 2] - ez;
    const depth = x * fx + y * fy + z * fz;
    if (depth < NEAR) continue;
    const scale = focal / depth;
    const size = clamp(Math.round(0.05 * scale), smallest, 2 * smallest + 1);
    const left = Math.round(width / 2 + (x * rx + y * ry) * scale - size / 2);
    const top = Math.round(height / 2 - (x * ux + y * uy + z * uz) * scale - size / 2);
    if (left < 0 || top < 0 || left + size > width || top + size > height) continue;
    for (let row = top; row < top + size; row++) {
      for (let at = row * width + left, end = at + size; at < end; at++) {
        if (depth < depths[at]) {
          depths[at] = depth;
          pixels[at] = colours[i];
        }
      }
    }
  }
  context.putImageData(state.image, 0, 0);
}

function drawRings(context, view) {
  const ground = frames[state.index].low[2];
  const rings = new Path2D();
  for (let radius = 10; radius <= 80; radius += 10) {
    const at = (step) => [radius * Math.cos((step * Math.PI) / 48), radius * Math.sin((step * Math.PI) / 48), ground];
    for (let step = 0; step < 96; step++) addLine(rings, view, at(step), at(step + 1));
  }
  Object.assign(context, {strokeStyle: "#8b98a8", lineWidth: 1, globalAlpha: 0.18});
  context.stroke(rings);
  const arrow = new Path2D();
  const tips = [[1, 0], [-0.7, 0.6], [-0.3, 0], [-0.7, -0.6]].map(([x, y]) => [x, y, ground]);
  tips.forEach((tip, i) => addLine(arrow, view, tip, tips[(i + 1) % tips.length]));
  Object.assign(context, {strokeStyle: "#e6edf3", lineWidth: 1.5, globalAlpha: 0.9});
  context.stroke(arrow);
}

function drawBox(context, {box, edges, faces}) {
  const isTruth = box.score === undefined;
  const strength = box === state.hovered || isTruth ? 1 : box.score;
  context.strokeStyle = context.fillStyle = isTruth ? "#ffffff" : cssColour(box.colour);
  context.globalAlpha = box === state.hovered ? 0.2 : isTruth ? 0 : 0.07 * strength;
  faces.forEach((face) => context.fill(face));
  context.globalAlpha = 0.4 + 0.6 * strength;
  context.lineWidth = isTruth ? 1.2 : 1 + strength;
  context.setLineDash(isTruth ? [5, 3] : []);
  context.stroke(edges);
  context.setLineDash([]);
}

// The best scores go first, and one that would cover another is left out.
function drawScores(context, view) {
  Object.assign(
      context,
      {font: "12px system-ui, sans-serif", textAlign: "center", globalAlpha: 1, lineWidth: 3, strokeStyle: "#0f141b"});
  const taken = [];
  for (const {box, top, highest} of state.drawn.filter(({box, top}) => box.score !== undefined && top[2] > NEAR)) {
    const [x, y] = [toScreen(view, top)[0], highest - 4];
    if (taken.some(([u, v]) => Math.abs(u - x) < 30 && Math.abs(v - y) < 14)) continue;
    taken.push([x, y]);
    context.fillStyle = cssColour(box.colour);
    context.strokeText(box.score.toFixed(2), x, y);
    context.fillText(box.score.toFixed(2), x, y);
  }
}

function drawOverlay(view) {
  const context = fitted($("overlay"), devicePixelRatio);
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, innerWidth, innerHeight);
  context.lineJoin = "round";
  drawRings(context, view);
  state.drawn = visibleBoxes().map((box) => shapeOf(view, box));
  state.drawn.forEach((shape) => drawBox(context, shape));
  drawScores(context, view);
}

function redraw(withCloud = true) {
  state.stale.cloud ||= withCloud;
  state.stale.request ??= requestAnimationFrame(() => {
    if (state.stale.cloud) drawCloud(lens());
    drawOverlay(lens());
    state.stale = {};
  });
}

// ---- Filters and frames

const passes = (box) => box.score >= Number($("threshold").value);

function visibleBoxes() {
  const {boxes, labels} = frames[state.index];
  const wanted = boxes.filter((box) => passes(box) && filters.get(box.label).box.checked);
  return filters.get(TRUTH)?.box.checked ? [...wanted, ...labels] : wanted;
}

function addFilter(key, text, colour) {
  const [row, box, name, count] = ["label", "input", "span", "span"].map((tag) => document.createElement(tag));
  Object.assign(box, {type: "checkbox", checked: true, onchange: refresh});
  name.textContent = text;
  name.style.color = box.style.accentColor = colour;
  count.className = "faint";
  row.append(box, name, count);
  $("classes").append(row);
  filters.set(key, {box, count});
}

function refresh() {
  const frame = frames[state.index];
  const sampled = state.points.colours.length;
  const boxes = visibleBoxes().filter((box) => box.score !== undefined).length;
  $("title").textContent = document.title = frame.title;
  const points = sampled < frame.points ? `${sampled} of ${frame.points}` : frame.points;
  $("summary").textContent = `${boxes} of ${frame.boxes.length} boxes, ${points} points`;
  $("stamp").textContent =
      frame.stamp === null ? "" : `at ${frame.stamp.padStart(10, "0").replace(/(\d{9})$/, ".$1")} s`;
  $("threshold-value").textContent = Number($("threshold").value).toFixed(2);
  $("position").textContent = `${state.index + 1} / ${frames.length}`;
  for (const [key, {count}] of filters) {
    count.textContent =
        key === TRUTH ? frame.labels.length : frame.boxes.filter((box) => box.label === key && passes(box)).length;
  }
  hover(null);
  redraw();
}

function showFrame(index) {
  state.index = $("frame").value = (index + frames.length) % frames.length;
  state.points = decodePoints(state.index);
  refresh();
}

function togglePlay() {
  state.timer = state.timer ? clearInterval(state.timer) : setInterval(() => showFrame(state.index + 1), 100);
  $("play").textContent = state.timer ? "Pause" : "Play";
}

function lookFrom(tilt) {
  const {low, high} = frames[state.index];
  const isOverhead = tilt > 1.5;
  const extent = Math.max(high[0] - low[0], high[1] - low[1], 20);
  const ahead = isOverhead ? (low[0] + high[0]) / 2 : clamp((low[0] + high[0]) / 3, 0, 20);
  state.camera = {
    target: [ahead, isOverhead ? (low[1] + high[1]) / 2 : 0, low[2]],
    turn: 0,
    tilt,
    distance: extent * (isOverhead ? 1.25 : 0.62)
  };
  redraw();
}

// ---- Pointer and keys

function boxAt(x, y) {
  const context = $("overlay").getContext("2d");
  const hits = state.drawn.filter(
      ({faces}) => faces.some((face) => context.isPointInPath(face, x * devicePixelRatio, y * devicePixelRatio)));
  const rank = ({box, top}) => top[2] + (box.score === undefined ? 2 : 0);  // a detection before the true box under it
  return hits.sort((a, b) => rank(a) - rank(b))[0]?.box ?? null;
}

function hover(box, x, y) {
  if (box !== state.hovered) redraw(false);
  state.hovered = box;
  const tip = $("tip");
  tip.hidden = !box;
  if (!box) return;
  const numbers = (values, between) => values.map((value) => value.toFixed(2)).join(between);
  tip.textContent = [
    `${box.label}, ${box.score === undefined ? "true box" : "score " + box.score.toFixed(3)}`,
    `centre ${numbers(along(box.center, frames[state.index].origin, 1), ", ")} m`,
    `size ${numbers(box.size, " × ")} m`,
    `yaw ${box.yaw.toFixed(2)} rad (${Math.round((box.yaw * 180) / Math.PI)}°)`,
  ].join("\n");
  tip.style.left = Math.min(x + 16, innerWidth - tip.offsetWidth - 8) + "px";
  tip.style.top = Math.min(y + 16, innerHeight - tip.offsetHeight - 8) + "px";
}

function zoom(factor) {
  state.camera.distance = clamp(state.camera.distance * factor, 1, 20000);
  redraw();
}

function drag(dx, dy, pans) {
  const {camera} = state;
  if (pans) {
    const view = lens();
    const metres = camera.distance / view.focal;
    const ahead = [Math.cos(camera.turn), Math.sin(camera.turn), 0];
    camera.target = along(
        along(camera.target, view.right, -dx * metres), ahead, (dy * metres) / Math.max(Math.sin(camera.tilt), 0.3));
  } else {
    camera.turn -= dx * 0.005;
    camera.tilt = clamp(camera.tilt + dy * 0.005, -Math.PI / 2, Math.PI / 2);
  }
  redraw();
}

function listen() {
  const overlay = $("overlay");
  const pressed = new Map();
  const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
  overlay.onpointerdown = (event) => {
    overlay.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, event);
    hover(event.pointerType === "touch" ? boxAt(event.clientX, event.clientY) : null, event.clientX, event.clientY);
  };
  overlay.onpointerup = overlay.onpointercancel = (event) => pressed.delete(event.pointerId);
  overlay.onpointermove = (event) => {
    const before = pressed.get(event.pointerId);
    if (!before) return hover(boxAt(event.clientX, event.clientY), event.clientX, event.clientY);
    pressed.set(event.pointerId, event);
    const other = [...pressed.values()].find((touch) => touch !== event);
    if (other) zoom(apart(before, other) / apart(event, other));
    drag(
        (event.clientX - before.clientX) / pressed.size, (event.clientY - before.clientY) / pressed.size,
        other || event.shiftKey || event.buttons > 1);
  };
  overlay.oncontextmenu = (event) => event.preventDefault();
  overlay.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom(Math.exp(event.deltaY * (event.deltaMode ? 0.04 : 0.0012)));
  }, {passive: false});
  onresize = () => redraw();
  onkeydown = (event) => {
    const step = {ArrowLeft: -1, ArrowRight: 1}[event.key];
    if (step && event.target.type !== "range") showFrame(state.index + step);
    if (event.key === " " && event.target === document.body) togglePlay();
  };
  $("threshold").oninput = refresh;
  $("frame").oninput = () => showFrame(Number($("frame").value));
  $("previous").onclick = () => showFrame(state.index - 1);
  $("next").onclick = () => showFrame(state.index + 1);
  $("play").onclick = togglePlay;
  $("from-behind").onclick = () => lookFrom(0.55);
  $("from-above").onclick = () => lookFrom(Math.PI / 2);
}

function start() {
  $("steps").hidden = frames.length < 2;
  if (frames.length === 0) return ($("title").textContent = "No frames");
  const classes = new Map(frames.flatMap((frame) => frame.boxes).map((box) => [box.label, box]));
  [...classes.values()]
      .sort((a, b) => a.order - b.order)
      .forEach((box) => addFilter(box.label, box.label, cssColour(box.colour)));
  if (frames.some((frame) => frame.labels.length)) addFilter(TRUTH, "True boxes (dashed)", "#ffffff");
  $("frame").max = frames.length - 1;
  listen();
  lookFrom(0.55);
  showFrame(0);
}

start();
