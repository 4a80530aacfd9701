"""`samehand simulate`: how many words a sentence needs."""

import argparse
from typing import TYPE_CHECKING

from samehand.cli.terminal import print_json, print_lines
from samehand.errors import UsageError

if TYPE_CHECKING:
    from samehand.scoring.simulation import Simulation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--words",
        type=int,
        nargs="+",
        default=[1, 3, 5, 7, 9],
        metavar="N",
        help="sentence lengths, up to 16 (default: 1 3 5 7 9)",
    )
    parser.add_argument(
        "--correlation",
        type=float,
        nargs="+",
        default=[0.0, 0.1, 0.2, 0.3],
        metavar="RHO",
        help="correlation indices between the words' votes (default: 0 0.1 0.2 0.3)",
    )
    parser.add_argument(
        "--word-false-accept",
        type=float,
        default=0.1,
        metavar="RATE",
        help="how often one word by another writer passes (default: %(default)s)",
    )
    parser.add_argument(
        "--word-detection",
        type=float,
        default=0.9,
        metavar="RATE",
        help="how often one word by the same writer passes (default: %(default)s)",
    )
    parser.add_argument(
        "--false-accept",
        type=float,
        metavar="RATE",
        help="use the Neyman-Pearson rule at this rate (default: a majority vote)",
    )
    parser.add_argument(
        "--miss",
        type=float,
        metavar="RATE",
        help="also name the fewest of the --words that miss the same writer no more often",
    )
    parser.add_argument(
        "--trials",
        type=int,
        default=10_000,
        metavar="N",
        help="simulated sentences of each kind in each row (default: %(default)s)",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the random draws")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run_command(args: argparse.Namespace) -> int:
    from samehand.scoring.simulation import simulate

    if args.miss is not None and not 0 < args.miss < 1:
        raise UsageError("command.invalid_miss_rate", rate=args.miss)
    simulation = simulate(
        args.words,
        args.correlation,
        word_false_accept=args.word_false_accept,
        word_detection=args.word_detection,
        false_accept=args.false_accept,
        trials=args.trials,
        seed=args.seed,
    )
    min_word_counts = {} if args.miss is None else simulation.find_min_word_counts(args.miss)
    if args.json:
        lengths = [
            {"correlation": correlation, "words": word_count}
            for correlation, word_count in min_word_counts.items()
        ]
        print_json({**simulation.to_dict(), "fewest_words": lengths})
        return 0
    print_lines(_format_table(simulation))
    for correlation, word_count in min_word_counts.items():
        conclusion = (
            f"{word_count} word(s) are enough" if word_count else "none of these lengths is enough"
        )
        print_lines(
            [f"To miss at most {100 * args.miss:g}% at correlation {correlation:g}, {conclusion}."]
        )
    return 0


def _format_table(simulation: Simulation) -> list[str]:
    rule = "a majority vote"
    if simulation.false_accept is not None:
        rule = f"the Neyman-Pearson rule at {100 * simulation.false_accept:g}% false accepts"
    return [
        f"One word passes {100 * simulation.word_detection:g}% of the same writer's samples and "
        f"{100 * simulation.word_false_accept:g}% of others'. Fused by {rule}.",
        f"Rates are exact, with {simulation.trials:,} simulated sentences in brackets. "
        "The series is left out where it goes negative.",
        "correlation  words  tie at  constant    false accepts           misses  law",
        *(
            f"{row.correlation:11g}  {row.words:5}  {row.threshold:6}  {row.constant:8.3f}  "
            f"{row.false_accept:.4f} ({row.simulated_false_accept:.4f})  "
            f"{row.miss:.4f} ({row.simulated_miss:.4f})  {row.law}"
            for row in simulation.sentences
        ),
    ]
