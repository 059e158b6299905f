// The filters of the edges. The table has all the edges that pass them, and the picture the best of those.

const PICTURE_SIZES = [25, 50, 150, 400, 1000];

const showInNetwork = (() => {
  const table = tables.edges, numeric = table.columns.filter(({ kind, name }) => kind === "number" && name !== "rank");
  const menu = (id, options) => html("select", { id }, options.map(([value, name]) => html("option", { value }, name)));
  const labelled = (name, ...controls) => html("label", {}, html("span", {}, name), controls);
  // More would be a tangle. Where nothing is tested, a few say as much as many.
  const usual = data.believed > 50 && $("graph").clientWidth > 600 ? 150 : data.believed > 25 || genes.length > 40 ? 50 : 25;
  const controls = {
    genes: kept("genes", html("input", { id: "filter-genes", type: "search", placeholder: "Names, or score > 0.5" }), apply),
    role: kept("role", menu("filter-role", [["", "at either end"], ["regulator", "as regulators"], ["target", "as targets"], ["both", "at both ends"]]), apply),
    sign: kept("sign", menu("filter-sign", [["", "any"], ["1", data.signs.up], ["-1", data.signs.down]]), apply),
    column: kept("column", menu("filter-column", numeric.map(({ name, label }) => [name, label])), apply, "score"),
    operator: kept("operator", build(menu("filter-operator", [[">=", "≥"], ["<=", "≤"]]), { "aria-label": "At least or at most" }), apply, ">="),
    value: kept("value", html("input", { id: "filter-value", inputmode: "decimal", "aria-label": "Threshold", placeholder: "any" }), apply),
    believed: kept("believed", html("input", { id: "filter-believed", type: "checkbox" }), apply, data.believed ? "yes" : "no"),
    size: kept("size", menu("filter-size", PICTURE_SIZES.map((size) => [size, `best ${number(size)}`])), apply, String(usual)),
  };
  const sure = tables.drivers?.values.regulator.filter((_, row) => data.drivers.passed?.[row]) ?? [];
  const reset = () => Object.values(controls).forEach((control) => control.set());
  fill($("filters"),
    labelled("Genes", controls.genes), labelled("Role", controls.role), labelled("Sign", controls.sign),
    html("div", { class: "threshold" }, labelled("Threshold", controls.column), controls.operator, controls.value), labelled("Draw", controls.size),
    data.believed > 0 && html("label", { class: "check" }, controls.believed, "Only edges that can be believed"),
    html("span", { class: "shortcuts" },
      sure.length > 0 && button("Only the drivers", () => showInNetwork(sure, "regulator"), { class: "link" }), button("Reset", () => (reset(), apply()), { class: "link" })));
  const showRows = addTable($("edges"), table, { rows: [], pick: endsOf, faint: doubted });

  // What the run has and the page lacks, for these genes in these roles.
  function missing(wanted, ends, believed) {
    const held = (list) => (believed ? list.filter((edge) => !doubted(edge)) : list).length;
    if (!wanted) {
      const [here, all] = [held(range(table.count)), believed ? data.believed : table.total];
      return here < all ? `This page holds ${number(here)} of the run's ${number(all)}: the best overall, and each gene's best.` : "";
    }
    const lacking = [...wanted].flatMap((gene) => ends.flatMap((end) => {
      const [here, all] = [held(edgesOf(gene, end)), countOf(gene, end, believed)];
      return here < all ? [`the best ${number(here)} of the ${plural(all, end === "target" ? "regulator" : "target")} of ${genes[gene]}`] : [];
    }));
    return lacking.length ? `This page holds ${lacking.slice(0, 3).join(", ")}${lacking.length > 3 ? ", and likewise for others" : ""}; edges.tsv has all.` : "";
  }

  function apply() {
    const { tests, wanted, problems } = parseQuery(controls.genes.value, table), role = controls.role.value, believed = controls.believed.checked;
    const ends = ["regulator", "target"].filter((end) => end === role || !role || role === "both"), value = controls.value.value.trim();
    const threshold = value && condition(table, numeric.find(({ name }) => name === controls.column.value), controls.operator.value, value);
    if (threshold) tests.push(threshold);
    else if (value) problems.push(`The threshold “${value}” is not a number, and was ignored.`);
    if (controls.sign.value) tests.push((edge) => edges.sign[edge] === Number(controls.sign.value));
    if (wanted && role === "both") tests.push((edge) => wanted.has(edges.regulator[edge]) && wanted.has(edges.target[edge]));
    const candidates = wanted ? [...new Set([...wanted].flatMap((gene) => ends.flatMap((end) => edgesOf(gene, end))))].sort((a, b) => a - b) : range(table.count);
    const passing = candidates.filter((edge) => tests.every((test) => test(edge))), rows = believed ? passing.filter((edge) => !doubted(edge)) : passing;
    const drawn = rows.slice(0, Number(controls.size.value));

    $("filter-problem").textContent = problems.join(" ");
    const hidden = !rows.length && passing.length ? `None of the ${plural(passing.length, "edge")} that fit can be believed. Untick the box to see them.` : "";
    $("message").textContent = rows.length ? "" : hidden || (table.count ? "No edge passes these filters." : "This run has no edges.");
    $("drawn").textContent = rows.length ? `Drawn: ${drawn.length < rows.length ? `the best ${number(drawn.length)} of ` : ""}${plural(rows.length, "edge")}.` : "";
    showRows(rows, missing(wanted, ends, believed));
    drawGraph(drawn);
  }

  apply();
  return (list, role = "") => {
    reset();
    controls.genes.set(list.map((gene) => genes[gene]).join(", "));
    controls.role.set(role);
    if (!list.some((gene) => ["regulator", "target"].some((end) => (!role || end === role) && countOf(gene, end, true)))) controls.believed.set("no");
    apply();
    closePanel();
    $("network").scrollIntoView();
    controls.role.focus({ preventScroll: true });
  };
})();
