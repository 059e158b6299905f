"""From one study or two to validated conditions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from dgrn.data import limits
from dgrn.data.census import GeneCensus, find_gaps, take_census
from dgrn.data.comparison import Comparison, Side, compare
from dgrn.data.expression import Expression, Source
from dgrn.data.filters import Selection, filter_genes
from dgrn.data.listed import find_listed
from dgrn.data.merge import averaged_note, common_genes, repeats_in, sorted_values
from dgrn.data.names import Sorted, few, flag, plural, positions
from dgrn.data.options.conditions import ConditionOptions
from dgrn.data.scale import library_sizes
from dgrn.data.study import Stored, Study
from dgrn.errors import InputError
from dgrn.transport import copies

SEEN_IN = 10  # samples; a correlation that rests on fewer is a coincidence of a few values


class Background(NamedTuple):
    """The genes before --most-variable. Whether targets changed shows only against genes that need not have."""

    genes: np.ndarray
    values: Expression


@dataclass(frozen=True, eq=False)
class Conditions:
    """One condition or two, on the same genes. Values are finite and on a log scale, and no gene is constant.

    Genes and samples are sorted by name, so their order in a file changes no result.
    """

    genes: np.ndarray  # (genes,) of str
    values: Expression  # (genes, samples), the first condition's samples first
    background: Background | None  # None unless --most-variable left genes out
    samples: np.ndarray  # (samples,) distinct names
    before_samples: np.ndarray  # as pairs.tsv names them: by subject, where that pairs them
    after_samples: np.ndarray  # empty with one condition
    levels: tuple[str, ...]  # the conditions' names
    pairs: int  # so many leading samples of each condition are the same subjects, in the same order
    named_subject: np.ndarray  # (samples,) codes, as far as names and annotations tell
    covariates: np.ndarray  # (samples, k) float64, centred, of full rank together with the condition
    covariate_names: list[str]  # one for each of those columns
    regulators: np.ndarray  # increasing indices into genes
    listed: Sequence[str] | None  # the regulators that were asked for, measured or not; None for all genes
    detected: float  # the share of values above their gene's lowest, before filters: small for single cells
    unused: dict[str, int]  # reason -> samples that were read and left out
    notes: list[str]  # what was done to the input, as sentences for the user
    left_out: dict[str, str]  # gene -> reason

    @property
    def compared(self) -> bool:
        return len(self.levels) == 2

    @property
    def paired(self) -> bool:
        return self.pairs > 0

    @property
    def condition(self) -> np.ndarray:
        """(samples,) 0 before and 1 after."""
        return (np.arange(len(self.samples)) >= self.values.boundary).astype(np.intp)

    @cached_property
    def before(self) -> np.ndarray:
        """The first condition as a dense genes x samples array, which for cells is a large copy."""
        return self.values.dense(np.flatnonzero(self.condition == 0))

    @cached_property
    def after(self) -> np.ndarray:
        return self.values.dense(np.flatnonzero(self.condition == 1))

    @cached_property
    def subject(self) -> np.ndarray:
        """(samples,) codes from 0. A subject's samples share one, and so do near-copies where none are named."""
        named, count = self.named_subject, len(self.samples)
        if self.values.sparse or count > copies.MOST_SAMPLES or named.max() + 1 < count - self.pairs:
            return named
        starts = 0, self.values.boundary
        like = np.concatenate(
            [start + copies.near_copies(x) for start, x in zip(starts, self.adjusted(), strict=False)]
        )
        if (like == np.arange(count)).all():
            return named
        from scipy.sparse import coo_array, csgraph

        links = coo_array((np.ones(count), (named, named[like])), (named.max() + 1,) * 2)
        joined = csgraph.connected_components(links, directed=False)[1][named].astype(np.intp)
        # Where the two conditions group the pairs differently, the groups are no copies.
        tangled = joined.max() + 1 < copies.LEAST_GROUPS or np.bincount(joined).max() > 2 * copies.MOST_COPIES
        return named if tangled else joined

    def adjusted(self) -> list[np.ndarray]:
        """Each condition as a dense array, less the effects that the covariates have within the conditions."""
        values = [self.before, self.after][: len(self.levels)]
        if not self.covariates.size:
            return values
        within = [own - own.mean(axis=0) for own in np.split(self.covariates, [self.values.boundary]) if len(own)]
        effects = self.values.times(np.linalg.pinv(np.vstack(within)).T)
        return [x - effects @ own.T for x, own in zip(values, within, strict=True)]

    def with_genes(self, keep: np.ndarray, reason: str) -> "Conditions":
        """Without the genes that the mask `keep` lacks."""
        return replace(
            self,
            genes=self.genes[keep],
            values=self.values.take(np.flatnonzero(keep)),
            regulators=(np.cumsum(keep) - 1)[self.regulators[keep[self.regulators]]],
            left_out=dict(sorted((self.left_out | dict.fromkeys(self.genes[~keep], reason)).items())),
        )

    def identity(self) -> dict[str, list[np.ndarray]]:
        """Arrays that tell these inputs from any others. Sparse values stand in by random sums of each gene."""
        first, second = _sums(self.values) if self.values.sparse else (self.before, self.after)
        inputs = {
            "before": [self.genes, self.before_samples, first],
            "after": [self.genes, self.after_samples, second],
            "regulators": [self.regulators],
        }
        if self.covariates.size or self.named_subject.max() + 1 < len(self.samples) - self.pairs:
            inputs["design"] = [self.named_subject, self.covariates]
        if self.background is not None:
            inputs["background"] = [self.background.genes, _sums(self.background.values)]
        return inputs


def _sums(values: Expression) -> np.ndarray:
    """(2, genes) with random weights for the samples, rounded so that the order of summing does not show."""
    probes = np.random.default_rng(0).integers(1, 256, (values.shape[1], 2)).astype(float)
    return np.ascontiguousarray(values.times(probes).T, np.float32)


def make_conditions(
    studies: Sequence[Study],
    options: ConditionOptions,
    fused: bool,
    regulators: Sequence[str] | None,
    prior_regulators: Sequence[str] | None,
) -> Conditions:
    """Match genes and samples by name, check them, normalise them if need be, and apply the filters.

    Without `fused`, the result suits the paper's cost: dense, with every gene varying in both conditions.
    """
    design = compare(studies, fused, options)
    studies, sides = design.studies, design.sides
    notes = list(dict.fromkeys(note for study in studies for note in study.notes)) + design.notes
    _check_samples(design, fused, prior_regulators is not None)
    left_out: dict[str, str] = {}
    genes, rows = common_genes(studies, notes, left_out)
    values = _expression(design, rows, notes)

    selection = Selection(genes, notes, left_out)
    repeated = sorted({name for own in rows for name in own.repeats})
    single = positions(genes, repeated) < 0 if repeated else np.ones(len(genes), bool)
    each, totals = take_census(values, single)
    _drop_incomplete(selection, values, each, sides)
    _drop_constant(selection, each, sides, fused)
    if not (fused or options.equal_mass):
        for census, side in zip(each, sides, strict=True):
            _check_masses(selection, census.total, side, studies[side.study])
    whole, kept = reduce(GeneCensus.joined, each), selection.keep
    census = GeneCensus._make(column[kept] for column in whole)
    values = _kept(selection, values)
    # Genes that are zero throughout change no sample's census, so an atlas need not be read again for their going.
    if any(column[~kept].any() for column in (whole.total, whole.low, whole.high)):
        totals = take_census(values, single[kept])[1]
    if (sizes := library_sizes(totals, census, design, fused, options.normalise, notes)) is not None:
        values = values.logged(sizes)
        if not values.sparse:
            _drop_constant(selection, take_census(values)[0], sides, fused)

    listed = prior_regulators if regulators is None else regulators
    values, background = _filtered(selection, values, census, sides, listed or [], fused, options)
    sources = np.arange(len(selection.genes))
    if listed is not None:
        role = "regulator" if regulators is not None else "prior regulator"
        sources = find_listed(listed, role, selection.genes, studies[0], left_out, notes)

    for side in () if fused else sides:
        remedy = "Sum cells per donor with --sum-by, or keep fewer genes with --most-variable."
        limits.check_limit(values.shape[0] * len(side.columns), limits.MAX_VALUES, "values", side.label, remedy)
    data = Conditions(
        genes=selection.genes,
        values=values.settled(int(census.stored.sum()), as_dense=not fused),
        background=background,
        samples=design.samples,
        before_samples=sides[0].keys,
        after_samples=sides[1].keys if len(sides) == 2 else sides[0].keys[:0],
        levels=tuple(side.level for side in sides),
        pairs=design.pairs,
        named_subject=design.subject,
        covariates=design.covariates.matrix,
        covariate_names=design.covariates.names,
        regulators=sources,
        listed=listed,
        detected=1 - float(census.at_low.mean()) / len(design.samples),
        unused=design.unused,
        notes=notes,
        left_out=dict(sorted(left_out.items())),
    )
    if fused and (subjects := data.subject.max() + 1) <= design.subject.max():
        notes.append(
            f"Some samples are near-copies of others, so the {len(data.samples):,} count as {subjects:,} subjects. "
            "If their likeness has a known cause, give it with --subject or --covariates."
        )
    return data


def _check_samples(design: Comparison, fused: bool, with_prior: bool) -> None:
    sizes = [len(side.columns) for side in design.sides]
    for size, side in zip(sizes, design.sides, strict=True):
        least = limits.MIN_REPLICATES if fused else limits.MIN_SAMPLES
        limits.check_enough(size, least, "sample", side.label, " ".join(design.studies[side.study].notes))
    terms = len(design.covariates.names)
    needed = (1 if with_prior else limits.MIN_SAMPLES - 1) + len(sizes) + terms
    if sum(sizes) < needed:
        covariates = f", with {plural(terms, 'term')} for the covariates" * bool(terms)
        remedy = " With a --prior, 2 samples against 2 give drivers." * (not with_prior)
        raise InputError(
            f"There are only {' and '.join(map(str, sizes))} samples in "
            f"{' and '.join(side.label for side in design.sides)}; at least {needed} samples are needed in all"
            f"{covariates}.{remedy}"
        )


def _expression(design: Comparison, rows: list[Sorted], notes: list[str]) -> Expression:
    """Dense values are gathered at once. Others stay where they are until the genes are chosen."""
    ends = np.cumsum([len(side.columns) for side in design.sides])
    places = np.split(np.arange(ends[-1]), ends[:-1])
    held, sources, said = [], [], list[str]()
    for at, (study, genes) in enumerate(zip(design.studies, rows, strict=True)):
        own = [(side.columns, to) for side, to in zip(design.sides, places, strict=True) if side.study == at]
        if not (isinstance(study.values, Stored) and study.values.axis != study.values.transposed):
            study = study.loaded()
        if isinstance(study.values, np.ndarray):
            held += [(to, sorted_values(study, genes, columns, said)) for columns, to in own]
            continue
        place = np.full(len(study.samples), -1)
        for columns, to in own:
            place[columns] = to
        values = study.values
        if not isinstance(values, Stored):
            values = Stored(values.tocsc(), False, 1, values.size)
        if repeated := list(repeats_in(genes)):
            said.append(averaged_note(study, repeated))
        sources.append(Source(values, place, genes.at, tuple(genes.repeats[name] for name in repeated)))
    notes += dict.fromkeys(said)
    return Expression((len(rows[0].at), int(ends[-1])), int(ends[0]), tuple(held), tuple(sources))


def _filtered(
    selection: Selection,
    values: Expression,
    census: GeneCensus,
    sides: list[Side],
    listed: Sequence[str],
    fused: bool,
    options: ConditionOptions,
) -> tuple[Expression, Background | None]:
    """Apply the user's filters. A rarely seen gene is not spared for being listed, and the fused cost takes none."""
    least = min(SEEN_IN, max(2, min(len(side.columns) for side in sides) // 2))
    rare = values.shape[1] - census.at_low < least
    if fused:
        selection.drop(rare, f"seen in fewer than {least} samples")
    background = None
    if options.filters:
        spared = np.flatnonzero((positions(selection.genes, sorted(set(listed))) >= 0) & ~rare)
        steady = filter_genes(selection, (block for _, block in values.blocks()), spared, options)
        if fused and len(steady):
            usable = np.union1d(steady, np.flatnonzero(selection.keep))
            background = Background(selection.genes[usable], values.take(usable))
    limits.check_enough(int(selection.keep.sum()), limits.MIN_GENES, "gene", sides[0].label)
    return _kept(selection, values), background


def _kept(selection: Selection, values: Expression) -> Expression:
    (at,) = selection.apply([np.arange(values.shape[0])])
    return values if len(at) == values.shape[0] else values.take(at)


def _drop_incomplete(selection: Selection, values: Expression, each: list[GeneCensus], sides: list[Side]) -> None:
    """Leave out the genes with a missing or infinite value, unless one sample is to blame for most."""
    genes = len(selection.genes)
    for census, side, start in zip(each, sides, (0, values.boundary), strict=False):
        incomplete = ~np.isfinite(census.total)
        if not incomplete.any():
            continue
        absent, names = (
            find_gaps(values.take(np.flatnonzero(incomplete)), start, len(side.columns)),
            selection.genes[incomplete],
        )
        gaps = absent.genes
        if gaps.max() > max(2, genes / 2) and gaps.min() < genes / 2:
            worst = gaps.argmax()
            raise InputError(
                f"Sample {side.keys[worst]} of {side.label} has no value for {gaps[worst]:,} of {genes:,} genes, "
                f"such as {names[absent.first_gene[worst]]}. Remove the sample "
                f"({flag('--ignore-columns', side.keys[worst])}) or fill it in. "
                "If empty cells mean 0, pass --empty-as-zero."
            )
        first = dict(zip(names, side.keys[absent.first_sample], strict=True))
        for gene in selection.genes[selection.drop(incomplete, f"with a missing or infinite value in {side.label}")]:
            selection.left_out[gene] += f", sample {first[gene]}"


def _drop_constant(selection: Selection, each: list[GeneCensus], sides: list[Side], fused: bool) -> None:
    """A gene that is silent in one condition is among the strongest changes, but the paper's cost cannot rank it."""
    if fused:
        census = reduce(GeneCensus.joined, each)
        selection.drop(census.low == census.high, "constant in all samples")
        return
    for census, side in zip(each, sides, strict=True):
        selection.drop(census.low == census.high, f"constant in {side.label}")


def _check_masses(selection: Selection, totals: np.ndarray, side: Side, study: Study) -> None:
    at = np.flatnonzero(selection.keep & (totals <= 0))
    if len(at):
        layers = f", choose another --layer ({few(study.layers)})" if len(study.layers) > 1 else ""
        raise InputError(
            f"The mean expression is zero or negative for {plural(len(at), 'gene')} in {side.label} "
            f"({few(selection.genes[at], 3)}), as with z-scores or log ratios. Mean expression is the mass that "
            f"--cost paper transports, so it must be positive. Use log(1 + x) values or counts{layers}, or give "
            "every gene an equal mass with --equal-mass (equal_mass=True)."
        )
