// Turns clicks into the lines of a corrections file. It changes no figure on the page.
const corrections = document.getElementById("corrections");
let drawing = null; // { button, svg, line } while a fiber is being traced

function addLine(line) {
  corrections.value = `${corrections.value.trimEnd()}\n${line}  # \n`;
}

function toggle(button) {
  const pressed = button.getAttribute("aria-pressed") !== "true";
  button.setAttribute("aria-pressed", pressed);
  const others = corrections.value.split("\n").filter((line) => line.split("#")[0].trim() !== button.dataset.line);
  corrections.value = others.join("\n");
  if (pressed) addLine(button.dataset.line);
}

function startDrawing(button) {
  const svg = button.closest("article").querySelector("svg");
  const line = svg.appendChild(document.createElementNS(svg.namespaceURI, "polyline"));
  line.classList.add("added");
  svg.classList.add("drawing");
  button.textContent = "Click along the fiber from end to end, then here";
  drawing = { button, svg, line };
}

function finishDrawing() {
  const { button, svg, line } = drawing;
  drawing = null;
  svg.classList.remove("drawing");
  button.textContent = "Add a fiber";
  const diameter = line.points.length > 1 && prompt("Its diameter, such as 0.4um or 3px");
  if (!diameter) return line.remove();
  const points = Array.from(line.points, ({ x, y }) => `${Math.round(x)},${Math.round(y)}`);
  addLine(`add fiber ${button.closest("article").id} ${points.join(" ")} diameter ${diameter}`);
}

function save() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([corrections.value], { type: "text/plain" }));
  link.download = "corrections.txt";
  link.click();
}

document.addEventListener("click", ({ target, clientX, clientY }) => {
  if (drawing?.svg.contains(target)) {
    const point = Object.assign(drawing.svg.createSVGPoint(), { x: clientX, y: clientY });
    drawing.line.points.appendItem(point.matrixTransform(drawing.svg.getScreenCTM().inverse()));
  } else if (target.matches("button.draw")) {
    const finishing = drawing?.button === target;
    if (drawing) finishDrawing();
    if (!finishing) startDrawing(target);
  } else if (target.dataset.line) {
    toggle(target);
  } else if (target.id === "save") {
    save();
  }
});
