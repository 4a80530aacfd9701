"""Diagnostics on the command line name flags and commands."""

from samehand.diagnostics.terms import Terms

# The API functions that are an option of a command here.
_COMMANDS = {"list_pages": "index --list", "renew": "calibrate --renew"}

CLI_TERMS = Terms(
    format_option=lambda name: "--" + name.replace("_", "-"),
    format_command=lambda name: f"`samehand {_COMMANDS.get(name, name)}`",
    format_method="--method {}".format,
    remedies={
        "collection.nothing_to_remove": "name files or folders after --remove, or give --writer",
        "dataset.training_writers": "Leave them out, as --split test does.",
        "population.renewed": (
            "To do that once and for all, run `samehand calibrate --renew {name} -o NEW`."
        ),
        "population.required": (
            "make one with `samehand calibrate --method {method}`, then give it as --population."
        ),
        "population.wrong_method": "give --method {population_method}, or calibrate for {method}.",
        "sample.no_covered_unit": (
            "run `samehand calibrate --method {method}` on such samples, or use --method same-text."
        ),
        "sample.uncovered_units": (
            "To use them, run `samehand calibrate --method {method}` on other people's samples of "
            "them."
        ),
        "text.segmented_by_spacing": "check the cut with `samehand inspect --text`.",
    },
)
