import math

import numpy as np
import pytest
import torch
from torch import nn

from geoship.detect.decode import decode
from geoship.network import blocks, box_losses
from geoship.network.loss import assign, detection_loss
from geoship.network.yolo import Yolo
from geoship.recipe import NetworkRecipe

ANCHORS = torch.tensor(
    [[6, 8], [20, 9], [11, 19], [15, 41], [38, 17], [29, 39], [70, 31], [35, 80], [114, 68.0]]
)


def parameters_without_hulls(recipe):
    """As the paper counts: a head has 6 outputs an anchor where ours has 9."""
    network = Yolo(recipe)
    heads = sum(p.numel() for p in network.heads.parameters())
    return sum(p.numel() for p in network.parameters()) - heads // 3


def test_sizes_are_those_of_the_paper():
    assert parameters_without_hulls(NetworkRecipe("s", channels=3)) == 7_022_326
    improved = NetworkRecipe("s", channels=3, attention="coordinate", neck="bifpn")
    assert parameters_without_hulls(improved) == pytest.approx(7.2e6, abs=0.05e6)


@pytest.mark.parametrize(
    "recipe", [NetworkRecipe(channels=3), NetworkRecipe(attention="coordinate", neck="bifpn")]
)
def test_maps_have_their_strides(recipe):
    shapes = [raw.shape for raw in Yolo(recipe)(torch.zeros(2, 1, 64, 96))]
    assert shapes == [(2, 27, 8, 12), (2, 27, 4, 6), (2, 27, 2, 3)]


def test_coordinate_attention_gates_by_row_and_column_means():
    block, x = blocks.CoordinateAttention(8, nn.Identity), torch.randn(1, 8, 3, 5)
    block.reduce = block.row_gate = block.column_gate = nn.Identity()
    wanted = x * x.mean(3, keepdim=True).sigmoid() * x.mean(2, keepdim=True).sigmoid()
    assert torch.allclose(block(x), wanted)
    block.window = 9  # As wide as the map, from any cell.
    assert torch.allclose(block(x), wanted, atol=1e-6)
    block.window = 1
    assert torch.allclose(block(x), x * x.sigmoid() ** 2)


def test_fusion_starts_as_a_mean_and_ignores_negative_weights():
    node = blocks.WeightedFusion(3, 1, nn.Identity)
    node.mix = nn.Identity()
    maps = torch.tensor([3.0, 6.0, 12.0])
    assert node(*maps).item() == pytest.approx(7, abs=1e-3)
    node.weights.data = torch.tensor([1.0, -5.0, 2.0])
    assert node(*maps).item() == pytest.approx(9, abs=1e-3)


def test_box_losses_by_hand():
    # 4 x 2 at (0, 0) and 2 x 4 at (1, 1): they share 4 of 12, within a box of 4 x 4.
    a, b = torch.tensor([[[0.0, 0]], [[4, 2]]]), torch.tensor([[[1.0, 1]], [[2, 4]]])
    eiou = 1 / 3 - 2 / 32 - 4 / 16 - 4 / 16
    wanted = {"iou": 2 / 3, "eiou": 1 - eiou, "reiou": (2 ** (1 - eiou) - 1) / math.log(2)}
    for name, loss in box_losses.BOX_LOSSES.items():
        assert loss(a, b).item() == pytest.approx(wanted[name])
        assert loss(a, a).item() == pytest.approx(0, abs=1e-6)


def test_a_ship_gets_its_own_cell_and_the_two_nearest():
    _, anchor, cell = assign(torch.tensor([[0, 17, 30, 3, 3.0]]), ANCHORS)
    assert anchor.tolist() == [0, 0, 0]
    assert cell.tolist() == [[2, 3], [1, 3], [2, 4]]


def test_logits_that_minimise_the_loss_decode_to_the_label():
    ship = torch.tensor([[1, 41.0, 22.0, 24, 12, 25, 5, 0.4]])
    maps = [torch.zeros(2, 27, 64 // n, 96 // n, requires_grad=True) for n in (8, 16, 32)]
    optimizer = torch.optim.Adam(maps, 0.2)
    for _ in range(250):
        optimizer.zero_grad()
        detection_loss(maps, ship, ANCHORS, "reiou").sum().backward()
        optimizer.step()
        optimizer.param_groups[0]["lr"] *= 0.98
    none, found = decode(
        [raw.detach().numpy() for raw in maps], ANCHORS.reshape(3, 3, 2).numpy(), 0.7
    )
    assert len(none) == 0 < len(found)
    assert np.abs(found[:, [0, 1, 2, 3, 5, 6]] - [29, 16, 53, 28, 25, 5]).max() < 0.5
    assert found[:, 7] == pytest.approx(0.4, abs=0.03)
