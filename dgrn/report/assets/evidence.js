// The measurements behind a gene or an edge, as figures of a given width.

const samples = data.samples && { ...data.samples, values: unpack(data.samples.values) };
const courses = data.courses && { ...data.courses, values: unpack(data.courses.values), curves: unpack(data.courses.curves), acting: unpack(data.courses.acting) };
const drivers = data.drivers && { ...data.drivers, activity: unpack(data.drivers.activity) };
const knockDownRows = rowsBy("knock_downs", "perturbed");
const conditionNames = data.conditions.map((name) => shortened(name, 20));
const dotSize = (count) => (count > 150 ? 2.2 : count > 40 ? 2.8 : 3.5);
const short = (gene) => shortened(genes[gene], 18);
const someOf = (shown, total) => shown < total && hint(`${number(shown)} of the ${number(total)} samples are drawn.`);

// Why there is no figure for these genes, if there is none.
function lacking(source, where, ...list) {
  const absent = list.find((gene) => !source.measured[gene]);
  if (absent !== undefined) return hint(`${genes[absent]} is not in ${where}.`);
  return list.some((gene) => !source.values(gene)) && hint("To stay small, this page holds the measurements of the leading genes only. dgrn.plot_edge in Python draws any.");
}

// A column of points for each condition, with a bar at its mean.
function byCondition(values, { condition: group, names: sampleNames }, names, options) {
  const layers = names.flatMap((_, at) => {
    const own = range(values.length).filter((sample) => group[sample] === at), y = own.map((sample) => values[sample]);
    const x = own.map((sample) => at + 0.5 * (((sample * 0.618) % 1) - 0.5));
    return [{ x, y, tone: groupTone(at), radius: dotSize(own.length), title: (k) => sampleNames[own[k]] },
      { x: [at - 0.33, at + 0.33], y: [mean(y), mean(y)], tone: "plain", line: "" }];
  });
  return panels([{ layers }], { ...options, names, height: 165 });
}

function activityFigure(gene, width) {
  const values = drivers.activity(gene), { times, conditions: names, condition: group } = drivers;
  if (!values) return null;
  const options = { width, yLabel: "activity", spans: [-1, 1] }, title = `Activity of ${genes[gene]}`;
  const note = hint(`Read from its targets. 0 is the mean in ${names[0]}.`);
  if (!times) return figure(title, byCondition(values, drivers, names, options), note);
  const layers = names.flatMap((_, at) => {
    const own = range(values.length).filter((sample) => group[sample] === at);
    const path = range(values.length).filter((sample) => group[sample] === at || (drivers.shared && times[sample] === times[0]));
    const moments = [...new Set(path.map((sample) => times[sample]))], means = moments.map((time) => mean(path.filter((sample) => times[sample] === time).map((sample) => values[sample])));
    return [{ x: moments, y: means, tone: groupTone(at), line: "" },
      { x: own.map((k) => times[k]), y: own.map((k) => values[k]), tone: groupTone(at), radius: 2.8, title: (k) => drivers.names[own[k]] }];
  });
  const keys = names.map((name, at) => ({ name, tone: groupTone(at), line: "" }));
  return figure(title, panels([{ layers }], { ...options, height: 170, xLabel: courses.time, keys }), note);
}

function expressionFigure(gene, width) {
  return lacking(samples, "the samples", gene) || figure(`Expression of ${genes[gene]}`,
    byCondition(samples.values(gene), samples, conditionNames, { width, yLabel: "expression (log)" }), someOf(samples.names.length, samples.total));
}

// The target against the regulator: within each condition, and from the first to the second where samples are paired.
function scatterFigures(regulator, target, width) {
  const absent = lacking(samples, "the samples", regulator, target);
  if (absent) return absent;
  const [x, y] = [regulator, target].map(samples.values), { names, condition: group } = samples;
  const within = conditionNames.map((title, at) => {
    const own = range(x.length).filter((sample) => group[sample] === at);
    return { title: conditionNames.length > 1 ? title : "", layers: [{ x: own.map((k) => x[k]), y: own.map((k) => y[k]), tone: groupTone(at), radius: dotSize(own.length), title: (k) => names[own[k]] }] };
  });
  const pairs = samples.pairs.filter((_, at) => samples.across || samples.confidence[at] > 0.5);
  const paired = { x: pairs.map(([a]) => x[a]), y: pairs.map(([, b]) => y[b]), tone: "plain", radius: dotSize(pairs.length), title: (k) => [...new Set(pairs[k].map((sample) => names[sample]))].join(" → ") };
  return [
    !samples.across && figure("Expression in each sample", panels(within, { width, xLabel: `${short(regulator)} (log)`, yLabel: `${short(target)} (log)` }), someOf(x.length, samples.total)),
    pairs.length > 2 && figure(`Expression in ${plural(pairs.length, "pair")} of samples`,
      panels([{ layers: [paired] }], { width, height: 210, xLabel: `${short(regulator)} in ${conditionNames[0]}`, yLabel: `${short(target)} in ${conditionNames[1]}` })),
  ];
}

// Values laid end to end -> each experiment's points and replicates.
function byExperiment(values) {
  let point = 0, single = courses.experiments.reduce((sum, { times }) => sum + times.length, 0);
  return courses.experiments.map(({ times, replicates }) => ({ y: values.slice(point, (point += times.length)), single: values.slice(single, (single += replicates.length)) }));
}

// For each experiment: the gene's data, its best model, and these regulators, each scaled by one factor for all.
function fitLayers(gene, regulators = [], radius = 3) {
  const values = courses.values(gene), peak = (series) => Math.max(...series.filter(Number.isFinite), 0);
  const curves = byExperiment(courses.curves(gene) ?? []), own = byExperiment(values);
  const others = regulators.map(([other, kind]) => {
    const series = courses.acting(other) ?? courses.values(other), factor = peak(values) / (peak(series) || 1);
    return { kind, parts: byExperiment(series.map((value) => value * factor)) };
  });
  return courses.experiments.map(({ times: x, replicates }, at) => [
    ...others.map(({ kind, parts }) => ({ x, y: parts[at].y, tone: kind, line: "dashed" })),
    curves[at].y.some(Number.isFinite) ? { x, y: curves[at].y, tone: "plain", line: "model" } : { x, y: own[at].y, tone: "plain", line: "thin" },
    { x: replicates, y: own[at].single, tone: "plain", dot: "replicate", radius: 0.7 * radius },
    { x, y: own[at].y, tone: "plain", dot: "measured", radius: x.length > 30 ? 0.7 * radius : radius, title: (k) => `time ${number(x[k])}` },
  ]);
}

// `regulators` are [gene, tone].
function fitFigure(gene, regulators, width) {
  const absent = lacking(courses, "the time courses", gene);
  if (absent) return absent;
  const { experiments, titles } = courses, drawn = regulators.filter(([other]) => courses.values(other)), repeated = experiments.some(({ replicates }) => replicates.length);
  const list = fitLayers(gene, drawn).map((layers, at) => ({ title: experiments[at].title, name: experiments[at].name, layers }));
  const keys = [
    { name: repeated ? "mean" : "measured", tone: "plain" }, ...(repeated ? [{ name: "replicate", tone: "plain", dot: "replicate" }] : []),
    ...(courses.curves(gene)?.some(Number.isFinite) ? [{ name: "best model", tone: "plain", line: "" }] : []),
    ...drawn.map(([other, kind]) => ({ name: `${short(other)}${courses.acting(other) ? " activity" : ""}, rescaled`, tone: kind, line: "dashed" }))];
  const shape = list.length > 2 ? { across: 2, height: list.length > 4 ? 92 : 120 } : { across: 1, height: list.length > 1 ? 125 : 180 };
  return figure(`${genes[gene]} over time`, panels(list, { width, ...shape, xLabel: courses.time, yLabel: `${short(gene)} expression`, spans: [0], keys }),
    list.length < titles.length && hint(`The first ${list.length} of ${titles.length} experiments.`));
}

function knockDownFigure(gene, width) {
  const rows = knockDownRows(gene).slice(0, 12);
  if (!rows.length) return null;
  const { gene: moved, before, after, after_low: low, after_high: high, change } = tables.knock_downs.values;
  // From -100 to 100, whichever way a gene moves, so that one that was nearly off does not dwarf the rest.
  const line = (row) => {
    const share = (value) => (100 * (value - before[row])) / (Math.max(before[row], after[row]) || 1);
    const kind = change[row] > 0 ? "second" : "first";
    return { name: genes[moved[row]], pick: () => select({ gene: moved[row] }), tone: kind, line: [share(low[row]), share(high[row])], dots: [[share(after[row]), kind]] };
  };
  const keys = [{ name: "predicted", tone: "plain", dot: "solid" }, { name: "8 in 10 measurements", tone: "plain", line: "span" }];
  return figure(`If ${genes[gene]} were knocked out`, ranges(rows.map(line), { width, xLabel: "change, in % of the higher level", spans: [-100, 100], keys }));
}
