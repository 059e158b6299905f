// Saves a table as TSV, and a picture as SVG or PNG.

const PAINT = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray", "stroke-linecap", "stroke-linejoin",
  "opacity", "paint-order", "font-family", "font-size", "font-weight", "display"];
const PNG_SCALE = 3; // about 300 dots an inch

function download(name, blob) {
  const link = html("a", { href: URL.createObjectURL(blob), download: name.replace(/[^\p{L}\p{N}.]+/gu, "-") });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

// As in the run's own tables: a name that a spreadsheet would run as a formula gets the apostrophe that marks text.
function field(value) {
  if (typeof value !== "string") return String(value ?? "");
  const text = /^\s*[-=+@']/.test(value) ? `'${value}` : value;
  return /["\r\n\t,;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function saveTable(table, rows) {
  const cells = (row) => table.columns.map(({ kind, values }) => (kind === "gene" ? genes[values[row]] : values[row]));
  const lines = [table.columns.map(({ name }) => name), ...rows.map(cells)].map((line) => `${line.map(field).join("\t")}\n`);
  download(`report-${table.name}.tsv`, new Blob(lines, { type: "text/tab-separated-values" }));
}

// The picture with its styles written into it, in the light colours that a paper or a slide needs.
function standalone(picture) {
  picture.classList.remove("focused");
  document.documentElement.classList.add("light");
  const copy = picture.cloneNode(true), copies = copy.querySelectorAll("*"), { width, height } = picture.viewBox.baseVal;
  picture.querySelectorAll("*").forEach((node, at) => {
    const style = getComputedStyle(node);
    for (const name of PAINT) copies[at].setAttribute(name, style.getPropertyValue(name));
    copies[at].removeAttribute("style");
  });
  document.documentElement.classList.remove("light");
  copy.removeAttribute("style");
  copy.prepend(svg("rect", { width, height, fill: "#fff" }));
  return new XMLSerializer().serializeToString(build(copy, { width, height }));
}

async function savePng(picture, name) {
  const image = new Image(), { width, height } = picture.viewBox.baseVal;
  image.src = `data:image/svg+xml,${encodeURIComponent(standalone(picture))}`;
  await image.decode();
  const canvas = html("canvas", { width: PNG_SCALE * width, height: PNG_SCALE * height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => download(`${name}.png`, blob));
}

const saveButtons = (picture, name) => html("span", { class: "save" },
  button("SVG", () => download(`${name}.svg`, new Blob([standalone(picture)], { type: "image/svg+xml" })), { "aria-label": `Save as SVG: ${name}` }),
  button("PNG", () => savePng(picture, name), { "aria-label": `Save as PNG: ${name}` }));
