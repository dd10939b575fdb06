"""Options that several commands have."""

from argparse import ArgumentParser
from collections.abc import Mapping

DEVICES = ("auto", "cpu", "cuda")
SUPPRESSIONS = ("linear", "gaussian", "hard")


def add_reading_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("override what is read from the file")
    group.add_argument("--polarization", metavar="P", help="VH, HV, VV or HH")
    group.add_argument("--band", type=int, metavar="N", help="counted from 1")
    group.add_argument("--units", metavar="amplitude|power|db")


def add_data_option(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--data", metavar="DIR", nargs="+", action="extend", required=True, help=purpose
    )


def print_facts(facts: Mapping[str, object]) -> None:
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{name:<{width}}  {value}")
