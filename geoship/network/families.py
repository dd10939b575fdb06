"""Build the network that a recipe describes."""

from geoship.network.network import Network
from geoship.network.ssd import Ssd
from geoship.network.yolo import Yolo
from geoship.recipe import NetworkRecipe


def build_network(recipe: NetworkRecipe) -> Network:
    return Yolo(recipe) if recipe.family == "yolo" else Ssd(recipe)
