"""Each option is declared once, as a field of a record. Flags, keywords, TOML keys and a run's identity come from that.

Nothing heavy may be imported here or by a record: the command line builds its help from them.
"""

from dgrn.options.kinds import Choice, Names, Number, Object, Source, Switch, Text, Texts, Whole
from dgrn.options.records import Effect, Option, Options, option, record
from dgrn.options.signatures import shows, takes

__all__ = [
    "Choice",
    "Effect",
    "Names",
    "Number",
    "Object",
    "Option",
    "Options",
    "Source",
    "Switch",
    "Text",
    "Texts",
    "Whole",
    "option",
    "record",
    "shows",
    "takes",
]
