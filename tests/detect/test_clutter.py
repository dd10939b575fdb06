import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoship.detect import clutter, screen
from geoship.simulate.scene import Simulation, scatter_ships
from tests.helpers import sea


@given(st.floats(1e-6, 1e6))
def test_contrast_does_not_depend_on_the_gain(gain):
    image = sea().astype(np.float32)
    assert np.allclose(clutter.contrast(image * gain), clutter.contrast(image), rtol=1e-4)


def test_sea_is_one_beside_land_beside_no_data_and_at_a_ragged_edge():
    image = sea(ships=()).astype(np.float32)
    image[:, :130] *= 8
    image[:75] = 0
    ratio = clutter.contrast(image)
    for part in (ratio[100:, 140:180], ratio[75:100, 200:], ratio[-10:, 200:], ratio[100:, -8:]):
        assert part.mean() == pytest.approx(1, abs=0.12)


def test_ship_on_a_black_eight_bit_sea_stays_bright():
    image = np.zeros((200, 200), np.uint8)
    image[90:130, 100:110] = 200
    assert clutter.to_grey(clutter.contrast(image))[100, 105] == 255


def passed(image):
    statistics = screen.cell_statistics(image)
    return screen.passes(statistics, clutter.clutter_level(statistics[0], 0), False)


@pytest.mark.parametrize("roughness", [0, 0.5, 1])
def test_screen_passes_every_ship_and_little_sea(roughness):
    ships = scatter_ships(40, 1024, 1024, length_px=(5, 30), contrast=(5, 8))
    assert passed(Simulation(1024, 1024, roughness=roughness).image()).mean() < 0.01
    cells = passed(Simulation(1024, 1024, ships, roughness=roughness).image())
    for left, top, right, bottom in (ship.box.astype(int) // 32 for ship in ships):
        assert cells[top : bottom + 1, left : right + 1].any()
