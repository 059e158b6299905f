"""However times and replicates are named, dgrn gives the true ones or refuses, and a refusal's flag gives them."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from dgrn import InputError
from dgrn.data.options.series import SeriesOptions
from dgrn.data.schedule import courses
from dgrn.io.load import read_studies
from tests.support.refusals import offered, refusal


def read(source, **options):
    options = SeriesOptions.of(options, source)
    (study,) = read_studies([source], ["the table"], options, timed=True)
    return courses(study, options.time, options.experiment, options.condition, options.subject)


def table(names):
    names = names.split() if isinstance(names, str) else names
    return pd.DataFrame(np.ones((2, len(names))), pd.Index(["ABC1", "DEF2"], name="gene"), names)


def groups(*labels):
    """Which samples are together, whatever the groups are called."""
    return list(pd.MultiIndex.from_arrays(labels).factorize()[0])


GRIDS = [
    [0, 1, 2, 3],
    [1, 2, 3, 4],
    [0, 2, 6, 24],
    [0, 0.5, 1, 2, 4],
    [0, 0.5, 1, 1.5, 2],
    [0, 0.25, 0.5, 1],
    [0, 0.1, 0.2, 0.5, 1],
    [0, 5, 10, 25, 75],
    [0, 15, 30, 60, 120],
    [2, 6, 10, 14],
    [10.5, 11.5, 12.5],
]
FORMS = [
    "{}",
    "t{}",
    "T{}",
    "ZT{}",
    "day{}",
    "Day_{}",
    "Day-{}",
    "D{}",
    "E{}",
    "X{}",
    "{}h",
    "{}_h",
    "{} min",
    "{}d",
    "{}hpi",
]
REPLICATES = [
    *(f"{gap}{word}{{number}}" for gap in "_.-" for word in ("", "r", "rep", "R")),
    *("{letter}", "_{letter}", "_{capital}", "_rep{letter}", " rep {number}", "_S{serial}", "_{number}_S{serial}_L001"),
]
ARMS = [
    [""],
    [""],
    [""],
    ["WT"],
    ["WT", "KO"],
    ["ctrl", "LPS"],
    ["p53", "WT"],
    ["IL2", "IL4"],
    ["C", "T"],
    ["1uM", "10uM"],
]


def naming(rng):
    """Names, and each one's true time and condition."""
    grid, form, arms = (options[rng.integers(len(options))] for options in (GRIDS, FORMS, ARMS))
    point, gap = rng.choice([".", ".", ".", "_", "p"]), rng.choice(["_", "_", "-", ".", " "])
    count = int(rng.choice([1, 2, 3, 3, 4, 6]))
    style = rng.choice(["suffix", "suffix", "suffix", "prefix", "renamed", "alike"]) if count > 1 else "alike"
    suffix, arm_last = REPLICATES[rng.integers(len(REPLICATES))], rng.random() < 0.3
    samples = []
    for arm in arms:
        for time in grid:
            text = form.format(f"{time:g}".replace(".", point))
            text = gap.join(filter(None, [text, arm] if arm_last else [arm, text]))
            for number in range(1, count + 1):
                letter = "abcdef"[number - 1]
                own = suffix.format(number=number, letter=letter, capital=letter.upper(), serial=len(samples) + 1)
                names = {"suffix": text + own, "prefix": f"rep{number}{gap}{text}", "alike": text}
                samples.append((names.get(style, text + f".{number - 1}" * (number > 1)), time, arm))
    if count > 2:  # a sample was lost
        del samples[rng.integers(len(samples))]
    return zip(*(samples[at] for at in rng.permutation(len(samples))), strict=True)


def outcome(names, times, arms, **options):
    found = read(table(list(names)), **options)
    if list(found.times) != list(times):
        return "wrong times"
    own = groups(found.conditions, found.experiments, found.subjects)
    if len(set(zip(own, arms, strict=True))) > len(set(own)):
        return "conditions averaged"
    return "true" if own == groups(arms) else "true, replicates kept apart"


def judged(seed):
    names, times, arms = naming(np.random.default_rng(seed))
    if len(set(zip(names, times, arms, strict=True))) > len(set(names)):
        return "one name for two samples", names
    try:
        return outcome(names, times, arms), names
    except InputError as refused:
        patterns = offered(str(refused), "--name-pattern")
    settled = any(outcome(names, times, arms, name_pattern=pattern).startswith("true") for pattern in patterns)
    return "refused, and settled by its flag" if settled else "refused", names


def test_any_naming_gives_the_true_times_or_a_refusal():
    results = [judged(seed) for seed in range(400)]
    assert [(result, names) for result, names in results if result in ("wrong times", "conditions averaged")] == []
    counts = Counter(result for result, _ in results)
    assert counts["true"] > 0.7 * len(results)
    assert counts["refused, and settled by its flag"] > 2 * counts["refused"]


@pytest.mark.parametrize(
    ("names", "times", "unit"),
    [
        ("0_a 0_b 0_c 0_d 3_a 3_d 7_a 7_d", [0, 0, 0, 0, 3, 3, 7, 7], None),
        ("0_d 3_d 7_d", [0, 3, 7], 86_400),
        ("LPS_0h_S9 LPS_1h_S10 LPS_30min_S11", [0, 60, 30], 60),
        ("30min 1h30min 3h", [30, 90, 180], 60),
        ("day-1 day0 day2", [-1, 0, 2], 86_400),
        ("Day-0 Day-3 Day-7", [0, 3, 7], 86_400),
        ("-30min_1 0min_1 30min_1", [-30, 0, 30], 60),
        ("0 0.1 0.5 0.5.1 1 1.1", [0, 0, 0.5, 0.5, 1, 1], None),
        ("0 0.1 0.2 0.3 0.4", [0, 0.1, 0.2, 0.3, 0.4], None),
        ("0:00_r1 0:30_r1 1:30_r1", [0, 0.5, 1.5], 3_600),
        ("2wk 1mo 1yr", [2, 30.4375 / 7, 365.25 / 7], 604_800),
        ("0m 30m 1h 1d", [0, 30, 60, 1_440], 60),
        ("1_0 1_30 1_60 2_0 2_30 2_60", [0, 30, 60] * 2, None),
        ("GSM101_0h GSM102_6h GSM103_24h", [0, 6, 24], 3_600),
    ],
)
def test_names(names, times, unit):
    found = read(table(names))
    assert (list(found.times), found.unit) == (pytest.approx(times), unit)
    assert not found.conditions.any()


@pytest.mark.parametrize("arms", [("C{}", "D{}"), ("C{}h", "T{}h"), ("pos_{}", "neg_{}"), ("{}h_M", "{}h_F")])
def test_conditions_that_resemble_marks(arms):
    found = read(table([arm.format(time) for arm in arms for time in (0, 6, 20)]))
    assert list(found.times) == [0, 6, 20] * 2
    assert list(found.conditions) == [arm.replace("{}h", "").strip("{}_") for arm in arms for _ in range(3)]


def test_donors_and_conditions_in_names():
    found = read(
        table(
            [
                f"RIB00{7 * n + 100}_T_cells_{time}h_{arm}_D{donor}"
                for n, (time, arm, donor) in enumerate(
                    (t, a, d) for t in (0, 6, 12) for a in ("act", "ctr") for d in (1, 2)
                )
            ]
        )
    )
    assert list(found.times) == [0] * 4 + [6] * 4 + [12] * 4
    assert list(found.conditions) == ["act", "act", "ctr", "ctr"] * 3
    assert list(found.subjects) == ["D1", "D2"] * 6


@pytest.mark.parametrize(
    ("names", "flag", "times"),
    [
        ("t0 t0_5 t1 t1_5 t2", "--name-pattern", [0, 0.5, 1, 1.5, 2]),
        ("0h 0_5h 1h 2h", "--name-pattern", [0, 0.5, 1, 2]),
        ("stage1 stage2 stage3", "--name-pattern", [1, 2, 3]),
        ("day1_ZT0 day1_ZT8 day2_ZT0 day2_ZT8", "--name-pattern", [1, 1, 2, 2]),
        ("1w 2w 1m", "--time-unit", [1, 2, 30.4375 / 7]),
        ("0 30 45min 1h", "--time-unit", [0, 30, 45, 60]),
        ("0h 1h 2h blank", "--ignore-columns", [0, 1, 2]),
    ],
)
def test_the_flag_of_a_refusal_settles_it(names, flag, times):
    value = offered(refusal(read, table(names)), flag)[0]
    assert list(read(table(names), **{flag[2:].replace("-", "_"): value}).times) == pytest.approx(times)


@pytest.mark.parametrize(
    "names", ["E12.5 E16.5 P0 P7", "2024-01-28 2024-02-01 2024-02-05", "1h 1h30 2h", "F2007 F34 F830"]
)
def test_what_needs_a_sheet(names):
    assert "time" in refusal(read, table(names))


def test_typed_numbers_are_not_parsed_again(tmp_path):
    for times in ([0, 0.1, 1, 1.1, 2, 2.1], [0, 1.125, 250], [0, 1e-5, 1e-3]):
        frame = table(times)
        frame.to_excel(tmp_path / "columns.xlsx")
        frame.T.rename_axis("time").to_excel(tmp_path / "rows.xlsx")
        sheet = pd.DataFrame({"sample": list("abcdef")[: len(times)], "time": times})
        sheet.to_excel(tmp_path / "sheet.xlsx", index=False)
        for source in (frame, frame.T.rename_axis("time"), tmp_path / "columns.xlsx", tmp_path / "rows.xlsx"):
            assert list(read(source).times) == times
        for given in (sheet, tmp_path / "sheet.xlsx"):
            assert list(read(table(list(sheet["sample"])), sample_sheet=given).times) == times


@pytest.fixture
def sheet():
    return pd.DataFrame({"sample": [f"s{n}" for n in range(12)], "time": [0, 0, 2, 2, 6, 6] * 2})


def with_sheet(sheet, **options):
    return read(table(list(sheet["sample"])), sample_sheet=sheet, **options)


def test_a_column_that_may_hold_conditions_is_never_averaged_over(sheet):
    arms = ["x"] * 6 + ["y"] * 6
    for name in ("treatment", "strain", "Factor Value[genotype]"):
        assert list(with_sheet(sheet.assign(**{name: arms})).conditions) == arms
    message = refusal(with_sheet, sheet.assign(**{"light regime": arms}))
    assert offered(message, "--condition") == offered(message, "--ignore-columns") == ["light regime"]
    assert list(with_sheet(sheet.assign(**{"light regime": arms}), condition="light regime").conditions) == arms
    assert not with_sheet(sheet.assign(**{"light regime": arms}), ignore_columns="light regime").conditions.any()
    both = with_sheet(sheet.assign(treatment=arms, genotype=["wt", "ko"] * 6))
    assert len(set(zip(both.conditions, both.experiments, strict=True))) == 4


def test_columns_that_do_not_part_courses(sheet):
    found = with_sheet(sheet.assign(group=sheet["time"], batch=[1, 2] * 6, RIN=np.linspace(7, 9, 12), donor=range(12)))
    assert not (found.conditions.any() or found.experiments.any() or found.subjects.any())
    assert "0, 2, 6 (no unit); 4 replicates at each" in found.notes[0]
    grouped = sheet.assign(group=[f"{arm}_{time}h" for arm in ("WT", "KO") for time in sheet["time"][:6]])
    assert list(with_sheet(grouped).conditions) == ["WT"] * 6 + ["KO"] * 6


def test_units_in_a_header_or_a_column(sheet):
    assert offered(refusal(with_sheet, sheet.rename(columns={"time": "sampling day"})), "--time") == ["sampling day"]
    assert with_sheet(sheet.rename(columns={"time": "Time (min)"})).unit == 60
    found = with_sheet(sheet.assign(unit=["hour"] * 4 + ["day"] * 2 + ["hour"] * 6))
    assert (list(found.times[:6]), found.unit) == ([0, 0, 2, 2, 144, 144], 3_600)
    assert "fortnight" in refusal(with_sheet, sheet.assign(unit=["fortnight", "h"] * 6))
    assert with_sheet(sheet.assign(unit="hours after infection")).unit == 3_600
    assert "thousands" in refusal(with_sheet, sheet.assign(time=["0.0", "500.0", "1,000.0"] * 4))
