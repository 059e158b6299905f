// Finds a gene by its whole name. Names that only resemble it are offered, never opened.

const SUGGESTIONS = 8;

{
  const input = $("search"), answer = $("answer"), typed = () => input.value.trim();
  const resembling = () => {
    const word = typed().toLowerCase(), containing = range(genes.length).filter((gene) => lowerGenes[gene].includes(word));
    const distance = (gene) => 1000 * lowerGenes[gene].indexOf(word) + genes[gene].length;
    return containing.sort((a, b) => distance(a) - distance(b)).slice(0, SUGGESTIONS);
  };
  const go = (gene) => {
    fill(answer);
    select({ gene });
  };
  input.oninput = (event) => {
    fill(answer);
    fill($("suggestions"), typed() && resembling().map((gene) => html("option", { value: genes[gene] })));
    const picked = !event.inputType || event.inputType === "insertReplacementText";
    if (picked && geneAt.has(typed())) go(geneAt.get(typed()));
  };
  $("find").onsubmit = (event) => {
    event.preventDefault();
    if (!typed()) return;
    const found = genesCalled(typed());
    if (found.length === 1) return go(found[0]);
    const offers = (found.length ? found.slice(0, SUGGESTIONS) : resembling()).map((gene) => button(genes[gene], () => (input.focus(), go(gene)), { class: "gene" }));
    fill(answer, found.length ? `Several genes fit “${typed()}”: ` : `No gene in this run is called “${typed()}”.${offers.length ? " Other genes: " : ""}`, listed(offers));
  };
}
