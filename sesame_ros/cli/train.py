"""Train by a recipe. Run it again to resume, or under `accelerate launch` for several GPUs."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sesame_ros.cli.flags import positive
from sesame_ros.errors import DataError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", help="a shipped recipe's name, or a YAML file")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True, help="becomes a folder for --model")
    parser.add_argument("--steps", type=positive)
    parser.add_argument(
        "--set", nargs="+", action="extend", default=[], metavar="KEY=VALUE",
        help="change the recipe, as in lora.rank=16 or mixture.0.true_share=1",
    )  # fmt: skip
    parser.add_argument("--cache", type=Path, help="for frozen features; default: OUT/cache")
    parser.add_argument(
        "--device", type=str.lower, default="auto", help="auto, cpu, cuda or cuda:N"
    )


def run(args: Namespace) -> None:
    from accelerate.utils import get_cpu_distributed_information

    from sesame_ros.runtime.files import claiming

    with claiming(args.out, get_cpu_distributed_information().rank):
        _train(args)


def _train(args: Namespace) -> None:
    from sesame_training.recipe import CommandsRecipe, MatcherRecipe, read_recipe

    recipe = read_recipe(args.recipe, args.set + [f"steps={args.steps}"] * bool(args.steps))
    if not args.data.is_dir():
        raise DataError(f"--data {args.data} is not a folder")
    if isinstance(recipe, CommandsRecipe):
        from sesame_training.commands.run import train_commands

        train_commands(recipe, args.data, args.out)
        print(f"Wrote {args.out}; to use it, copy its file to sesame_ros/weights/commands")
        return
    places = args.data, args.out, args.cache or args.out / "cache"
    if isinstance(recipe, MatcherRecipe):
        from sesame_training.matcher.run import train_matcher

        train_matcher(recipe, *places, args.device)
    else:
        from sesame_training.loop import Run

        Run(recipe, *places, args.device).train()
    print(f"Wrote {args.out}; use it as --model {args.out}")
