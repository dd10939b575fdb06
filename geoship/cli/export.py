"""export trained weights for the CPU runtime (train ends by doing this)"""

import logging
from argparse import ArgumentParser

from geoship.cli.shared import add_data_option


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="the output of train")
    add_data_option(parser, "data sets whose training images set the ranges for int8")


def run(model: str, data: list[str]) -> int:
    from geoship.training.run import export

    logging.getLogger("geoship").info("wrote %s", export(model, data))
    return 0
