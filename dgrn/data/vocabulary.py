"""What labs call the columns of a table of samples."""

import re

_ID = r"([ _.]?(id|name|no|number))?"
USUAL_COLUMNS = {
    "condition": "condition|group|treatment",
    "subject": "(subject|patient|donor|individual)([ _.]?id)?",
    "time": r"(sampling[ _.])?time([ _.]?points?)?([ _.]*(\(.*\)|\[.*\]|s|sec|min|minutes|h|hr|hrs|hours|d|days))?",
    "experiment": "experiment|series",
    "replicate": r"((biological|technical|bio|tech)[ _.]?)?rep(licate|eat|l)?s?" + _ID,
    "unit": r"(time([ _.]?point)?[ _.]?)?units?",
}
TIME_HEADER = re.compile(rf"(?i:{USUAL_COLUMNS['time']}|hours?|minutes|days?)|t")
SAMPLE_HEADER = re.compile(r"(?i)(sample|patient|subject|donor|cell|individual|barcode)s?([ _.]?(id|name))?")
# Samples that differ in one of these are never replicates of each other.
BIOLOGICAL = re.compile(
    rf"(?i){USUAL_COLUMNS['condition']}|strain|genotype|ecotype|cultivar|tissue|organ(ism[ _.]part)?|diet|medium"
    r"|cell[ _.]?(type|line)|dose|drug|compound|stimul(us|ation)|infection|perturbation|stress|temperature|arm"
)
# These number or name things, so 2 is not twice 1.
CATEGORICAL = re.compile(
    rf"(?i)(.*[ _.])?(batch|lane|run|plate|well|flow[ _.]?cell|chip|slide|pool|site|cent(er|re)|cohort|cage|litter"
    rf"|animal|mouse|sex|gender|cluster|library|sample|{'|'.join(USUAL_COLUMNS[r] for r in ('subject', 'replicate'))})"
    rf"{_ID}|(.*[ _.])?id"
)
BASELINE = re.compile(
    r"(?i)before|pre|baseline|normal|healthy|control|ctrl|ctr|untreated|unstimulated|unstim|uninfected|vehicle|dmso"
    r"|mock|sham|wt|wild[ _-]?type"
)
UNSET = frozenset(("", "NA", "N/A", "nan", "NaN", "#N/A"))


def core(column: object) -> str:
    """A column's name without what ArrayExpress (Factor Value[time]) and GEOquery (time:ch1) put around it."""
    name = str(column)
    wrapped = re.fullmatch(r"(?i)(?:characteristics|factor ?value|comment|unit) ?\[(.+)\]|(.+):ch1", name)
    return (wrapped[1] or wrapped[2]).strip() if wrapped else name
