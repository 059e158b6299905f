"""One declaration gives an option its flag, its keyword, its TOML key and its part in a run's identity."""

import argparse
import inspect

import numpy as np
import pytest

import dgrn
from dgrn.cli import main
from dgrn.cli.flags import add_command
from dgrn.methods.ot.options import OtOptions
from dgrn.methods.pipeline import file
from dgrn.methods.registry import METHODS
from dgrn.options import Effect, Number, Switch, option, record, takes

STAGES = '[ot]\nbefore = "b.xlsx"\n{}\n[ode]\nseries = "s.tsv"\n'


@record("new")
class Extended(OtOptions):
    warmth: float = option(Number(0, 5), "how warm", default=1.5, formerly=0.0)
    chatty: bool = option(Switch(), "say more", default=False, effect=Effect.NONE)


def test_a_new_field_reaches_every_interface(tmp_path, monkeypatch):
    commands = argparse.ArgumentParser().add_subparsers()
    parser = add_command(commands, "new", print, "", Extended)
    assert "how warm (default: 1.5)" in parser.format_help()
    assert vars(parser.parse_args(["b.tsv", "--warmth", "2"])) == {"command": print, "before": "b.tsv", "warmth": 2}

    function = takes(Extended)(lambda options: options)
    assert inspect.signature(function).parameters["warmth"].default == 1.5
    assert "how warm" in function.__doc__
    given = function("b.tsv", warmth=2, chatty=True)
    assert (given.parameters()["warmth"], given.former_parameters()["warmth"]) == (2, 0)
    assert "chatty" not in given.parameters()
    with pytest.raises(dgrn.InputError, match="--warmth must be a number from 0 to 5, not 6"):
        function("b.tsv", warmth=6)

    monkeypatch.setattr(file, "OtOptions", Extended)
    (tmp_path / "p.toml").write_text(STAGES.format("warmth = 3"))
    assert file.read_pipeline_file(tmp_path / "p.toml").ot.warmth == 3


def test_a_file_takes_the_lists_that_flags_take(tmp_path):
    (tmp_path / "p.toml").write_text(STAGES.format('worksheet = ["one", "two"]\nregulators = ["A", "B"]'))
    options = file.read_pipeline_file(tmp_path / "p.toml").ot
    assert (options.worksheet, options.regulators, options.before) == (("one", "two"), ["A", "B"], tmp_path / "b.xlsx")


@pytest.mark.parametrize("method", ["ot", "ode"])
@pytest.mark.parametrize("value", ["no", 2, np.ones(2), [True]], ids=repr)
def test_a_switch_takes_only_true_or_false(method, value):
    record = METHODS[method].options
    for name in [name for name, each in record.declared().items() if isinstance(each.kind, Switch)]:
        with pytest.raises(dgrn.InputError, match="true or false"):
            record.of({name: value}, "table.tsv")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"paired": True, "budget": 10}, "--budget has no meaning with --paired"),
        ({"paired": True, "components": 3}, "--components has no meaning with --paired"),
        ({"align_reg": 0.1}, "belongs to --align paper"),
        ({"permutation": 3}, "Did you mean 'permutations'"),
        ({"top": 2.5}, "whole number"),
        ({"compare": ["a", "a"]}, "2 different names"),
        ({"out": 3}, "a path"),
    ],
)
def test_an_option_that_would_be_ignored_or_misread_is_refused(keywords, message):
    with pytest.raises(dgrn.InputError, match=message):
        dgrn.double_ot("absent.tsv", **keywords)


@pytest.mark.parametrize("kind", ["samples", "kinetics"])
@pytest.mark.parametrize("flags", ["--seed -1", "--genes 1", "--genes all", "--noise nan"])
def test_the_simulators_refuse_in_one_line(kind, flags, tmp_path, capsys):
    assert main(["simulate", kind, *flags.split(), "-o", str(tmp_path)]) == 2
    assert capsys.readouterr().err.startswith(f"dgrn: {flags.split()[0]} must be")
