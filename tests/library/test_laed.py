import numpy as np
import pytest
import torch

from topline.inference.models import LocalModels
from topline.inference.repository import SHIPPED
from topline.training import segmenter
from topline.training.attention import GaussianContext
from topline.training.laed import LAED, PAPER, SMALL, loss
from topline.training.tuning import VARIANTS


def test_the_paper_s_size_has_the_paper_s_parameters():
    assert sum(p.numel() for p in LAED(PAPER).parameters()) == pytest.approx(7.03e6, rel=0.01)


def test_gct_damps_the_odd_channel():
    features = torch.tensor([0.0, 0, 0, 4]).view(1, 4, 1, 1) + 1
    gates = (GaussianContext()(features) / features).flatten()
    assert gates.tolist() == pytest.approx([np.exp(-1 / 24)] * 3 + [np.exp(-3 / 8)], rel=1e-4)


def test_the_loss_is_nil_for_the_mask_and_its_rim():
    mask, rim = torch.zeros(2, 1, 1, 9, 9)
    mask[..., 2:7, 2:7] = rim[..., 2:7, 2:7] = 1
    rim[..., 3:6, 3:6] = 0
    classes = 40 * torch.cat([1 - mask, mask], dim=1)
    assert loss(classes, 40 * rim - 20, mask) < 1e-6
    assert loss(classes, 40 * mask - 20, mask) > 1


def test_the_shipped_models_are_small():
    assert max(file.stat().st_size for file in SHIPPED.glob("*/*/model.onnx")) < 3e6


def test_training_learns_and_the_export_agrees_with_torch(tmp_path):
    examples = segmenter.simulate_examples(range(3))
    heights, cover = torch.from_numpy(examples).float().split(1, dim=1)
    brief, longer = (segmenter.fit(examples, steps) for steps in (3, 40))
    with torch.no_grad():
        assert loss(*longer(heights), cover) < 0.8 * loss(*brief(heights), cover)
        classes = longer(heights)[0]
    segmenter.export(longer, tmp_path / "laed/7/model.onnx")
    segmenter.export(brief, tmp_path / "laed/10/model.onnx")
    assert LocalModels(tmp_path).run("laed", heights.numpy()).version == "laed/10"
    (tmp_path / "laed/10/model.onnx").unlink()
    output, _ = LocalModels(tmp_path).run("laed", heights.numpy())
    assert np.allclose(output[:, 0], classes[:, 1] - classes[:, 0], atol=1e-3)


@pytest.mark.parametrize("name", VARIANTS)
def test_every_weight_of_every_variant_is_trained(name):
    network, heights = VARIANTS[name](SMALL), torch.rand(2, 1, 32, 48)
    loss(*network(heights), (heights > 0.5).float()).backward()
    assert all(each.grad is not None for each in network.parameters())


@pytest.mark.parametrize("name", ["laed", "laed_rump"])
def test_a_served_segmenter_loads_back_for_fine_tuning(name, models):
    heights = segmenter.simulate_examples(range(1))[:, :1].astype(np.float32)
    loaded = segmenter.Served(segmenter.load(SHIPPED / name / "1/model.onnx"))
    assert np.allclose(
        loaded(torch.tensor(heights)).detach(), models.run(name, heights).output, atol=0.01
    )
