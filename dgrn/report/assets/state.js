// What is selected and how the tables are filtered. Both stand in the address, so they survive a reload and can be sent.

const address = () => new URLSearchParams(location.hash.slice(1));
const onAddress = [];
addEventListener("hashchange", () => onAddress.forEach((listener) => listener()));

function remember(values) {
  const now = address();
  for (const [key, value] of Object.entries(values)) value === undefined || value === "" ? now.delete(key) : now.set(key, value);
  history.replaceState(null, "", `#${now}`);
}

// A form control whose value stands in the address under `key`, unless it is the usual one.
function kept(key, control, changed, usual = "") {
  const box = control.type === "checkbox", read = () => (box ? (control.checked ? "yes" : "no") : control.value);
  control.set = (value = usual) => {
    control[box ? "checked" : "value"] = box ? value === "yes" : value;
    if (control.selectedIndex < 0) control.value = usual;
    remember({ [key]: read() === usual ? "" : read() });
  };
  control.oninput = () => {
    remember({ [key]: read() === usual ? "" : read() });
    changed();
  };
  const recall = () => control.set(address().get(key) ?? usual);
  onAddress.push(recall, changed);
  recall();
  return control;
}

// The selection is { gene }, { regulator, target } or {}. Listeners hear whether the reader asked for it.
const ENDS = ["gene", "regulator", "target"];
const onSelect = [];
let selection = {};
const isSelected = (chosen) => ENDS.every((end) => chosen[end] === selection[end]);
const endsOf = (edge) => ({ regulator: edges.regulator[edge], target: edges.target[edge] });

function select(chosen, asked = true) {
  selection = chosen;
  if (asked) remember(Object.fromEntries(ENDS.map((end) => [end, genes[chosen[end]]])));
  onSelect.forEach((listener) => listener(asked));
}

function recalledSelection() {
  const [gene, regulator, target] = ENDS.map((end) => geneAt.get(address().get(end)));
  return gene !== undefined ? { gene } : regulator !== undefined && target !== undefined ? { regulator, target } : null;
}

const geneButton = (gene) => button(genes[gene], () => select({ gene }), { class: "gene" });
