// What a typed filter means: conditions such as `stability > 0.5`, all of which must hold, and a list of genes.

const lowerGenes = genes.map((name) => name.toLowerCase());
const byLowerName = new Map();
lowerGenes.forEach((name, gene) => byLowerName.set(name, [...(byLowerName.get(name) ?? []), gene]));
const escaped = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
const COMPARE = {
  "<=": (a, b) => a <= b, ">=": (a, b) => a >= b, "≤": (a, b) => a <= b, "≥": (a, b) => a >= b,
  "!=": (a, b) => a !== b, "==": (a, b) => a === b, "=": (a, b) => a === b, "<": (a, b) => a < b, ">": (a, b) => a > b,
};
const NUMBER = String.raw`[-+−]?\d*[.,]?\d+(?:e[-+]?\d+)?`;
const toNumber = (text) => (new RegExp(`^${NUMBER}$`, "i").test(text) ? Number(text.replace(",", ".").replace("−", "-")) : NaN);

// A whole name, in its own case if there is such a gene and else in any. Never a part of a name, unless it has a *.
function genesCalled(word) {
  if (geneAt.has(word)) return [geneAt.get(word)];
  if (!word.includes("*")) return byLowerName.get(word.toLowerCase()) ?? [];
  const pattern = new RegExp(`^${word.toLowerCase().split(/\*+/).map(escaped).join(".*")}$`);
  return range(genes.length).filter((gene) => pattern.test(lowerGenes[gene]));
}

function cellText(table, { kind, values }, row) {
  const value = values[row];
  if (kind === "gene") return genes[value] ?? "";
  if (kind === "sign" && table === tables.edges) return data.interactions[row];
  if (kind === "direction") return value > 0 ? "up" : "down";
  if (kind === "flag") return value ? "yes" : "no";
  return typeof value === "number" ? number(value) : (value ?? "");
}

// row -> whether it passes, or null if the value makes no sense for the column.
function condition(table, column, operator, value, absolute = false) {
  const wanted = toNumber(value), compare = COMPARE[operator], { values } = column;
  if (!Number.isNaN(wanted) && !["gene", "text", "status"].includes(column.kind)) {
    return (row) => values[row] !== null && compare(absolute ? Math.abs(values[row]) : Number(values[row]), wanted);
  }
  if (column.kind === "number" || !/^[!=]?=$/.test(operator)) return null;
  const words = (row) => cellText(table, column, row).toLowerCase().split(column.kind === "status" ? " " : "\n");
  return (row) => compare(words(row).includes(value.toLowerCase()), true);
}

// { tests, wanted, problems }: `wanted` is the set of listed genes, or null if none was typed.
function parseQuery(text, table) {
  const tests = [], problems = [], unknown = [];
  const columns = new Map(table.columns.flatMap((column) =>
    [column.name, column.name.replaceAll("_", " "), column.name.replaceAll("_", "-"), column.label].map((name) => [name.toLowerCase(), column])));
  const names = [...columns.keys()].sort((a, b) => b.length - a.length).map(escaped).join("|");
  const pattern = new RegExp(String.raw`(?:^|[\s,;])(\|?)(${names})\|?\s*(${Object.keys(COMPARE).join("|")})\s*(${NUMBER}(?![^\s,;])|[^\s,;]*)`, "gi");
  const rest = geneAt.has(text.trim()) ? text : text.replace(pattern, (whole, bar, name, operator, value) => {
    const test = condition(table, columns.get(name.toLowerCase()), operator, value, Boolean(bar));
    if (test) tests.push(test);
    else problems.push(`“${whole.trim()}” was ignored: it needs ${columns.get(name.toLowerCase()).kind === "number" ? "a number" : "="}.`);
    return ",";
  });

  let wanted = null;
  const searched = table.columns.filter(({ kind, name }) => !["gene", "number", "flag"].includes(kind) && name !== "leading_targets");
  const wording = (row) => searched.map((column) => cellText(table, column, row).toLowerCase().replaceAll("_", " ")).join(" ");
  const vocabulary = () => (table.vocabulary ??= new Set([...new Set(range(table.count).map(wording))].flatMap((each) => each.split(" "))));
  const isGene = (word) => genesCalled(word).length > 0;
  for (const piece of geneAt.has(rest.trim()) ? [rest.trim()] : rest.split(/[,;\n\t]/).map((each) => each.trim()).filter(Boolean)) {
    if (/[<>=≤≥]/.test(piece) && !isGene(piece)) {
      problems.push(`“${piece}” was ignored. The columns are ${table.columns.map(({ name }) => name).join(", ")}.`);
      continue;
    }
    for (const word of isGene(piece) ? [piece] : piece.split(/\s+/).filter((each) => each !== "and")) {
      const found = genesCalled(word), parts = word.toLowerCase().split("_");
      if (!found.length && parts.every((part) => vocabulary().has(part))) {
        tests.push((row) => ` ${wording(row)} `.includes(` ${parts.join(" ")} `));
        continue;
      }
      wanted ??= new Set();
      for (const gene of found) wanted.add(gene);
      if (!found.length) unknown.push(word);
    }
  }
  const more = unknown.length > 8 ? ` and ${number(unknown.length - 8)} more` : "";
  if (unknown.length) problems.push(`Not in this run: ${unknown.slice(0, 8).join(", ")}${more}. For the start of a name, add *.`);
  return { tests, wanted, problems };
}
