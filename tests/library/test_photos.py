import io

import numpy as np
import onnx
import PIL.Image
import pytest
import torch
from torch import nn

from benchmarks import images
from tests.support.commands import topline
from tests.support.pictures import drawn_cow
from topline.body.refusal import RefusalError
from topline.errors import BadInputError
from topline.estimators.model import Model
from topline.estimators.predictors import Line, Member, Scaler
from topline.formats.photo import decode_photo, read_photo
from topline.inference.models import LocalModels
from topline.photos.card import OUTPUT, Card
from topline.photos.finding import find_subject, outdated_finders
from topline.photos.modalities import Modality, layers
from topline.photos.shape import shape_traits
from topline.photos.subject import Subject
from topline.training import image_loop, onnx_file
from topline.training.image_models import NETWORKS, Plan
from topline.training.image_networks import Recipe


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(("kind", "size"), [("JPEG", (8000, 6000)), ("HEIF", (640, 480))])
def test_a_phone_s_photo_comes_out_upright_and_small(kind, size):
    image, exif = PIL.Image.new("RGB", size), PIL.Image.Exif()
    image.paste((255, 0, 0), (0, 0, size[0] // 4, size[1]))
    exif[0x0112] = 6
    colour = decode_photo(saved(image, kind, exif=exif.tobytes()))
    assert colour.shape[1] < colour.shape[0] <= 1024
    assert colour[5, 5, 2] > 200 > 50 > colour[-5, 5, 2]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_bombs_and_broken_photos_get_a_message():
    whole = saved(PIL.Image.effect_noise((300, 200), 50), "JPEG")
    for data, words in (
        (saved(PIL.Image.new("1", (12_000, 9000)), "PNG"), "at most"),
        (whole[:900], "not a whole"),
    ):
        with pytest.raises(BadInputError, match=words):
            decode_photo(data)


def test_real_photos_are_outlined_and_others_refused(real, tmp_path):
    # An earlier release's 8-bit export is replaced, though only the other finder is asked for.
    (tmp_path / "sam_box/1").mkdir(parents=True)
    onnx.save(onnx.ModelProto(producer_name="onnx.quantize"), tmp_path / "sam_box/1/model.onnx")
    topline("models", "export", "detr", env={"TOPLINE_MODELS": str(tmp_path)})
    assert outdated_finders(tmp_path) == []
    models, photos = LocalModels(tmp_path), sorted(real.glob("photos/*.jpg"))
    dices, markers = np.transpose([images.outlines(each, models) for each in photos])
    assert dices.mean() >= 0.93
    assert np.sum(np.abs(markers - 1) < 0.08) >= 7
    photo = read_photo(photos[0])
    for picture, reason in (
        (np.hstack([photo, photo[:, ::-1]]), "two_animals"),
        (photo[-140:].copy(), "no_subject"),
    ):
        with pytest.raises(RefusalError) as refusal:
            find_subject(picture, models)
        assert refusal.value.reason == reason


def test_the_marker_gives_the_scale_whatever_the_distance_or_side(models):
    near, far = drawn_cow(1.0, zoom=1.2), drawn_cow(1.0, zoom=0.7)[:, ::-1].copy()
    sizes = [shape_traits(find_subject(each, models)) for each in (near, far, drawn_cow(1.2))]
    assert [
        each["side_in_markers"] / sizes[0]["side_in_markers"] for each in sizes
    ] == pytest.approx([1, 1, 1.2], rel=0.04)
    assert sizes[1]["head_to_trunk"] == pytest.approx(sizes[0]["head_to_trunk"], rel=0.1)
    with pytest.raises(RefusalError, match="no marker"):
        shape_traits(find_subject(drawn_cow(1.0, marker=False), models))


@pytest.mark.parametrize("name", NETWORKS[:4])
def test_a_small_cnn_learns_and_resumes_where_it_stopped(name, tmp_path):
    rng = np.random.default_rng(0)
    targets = rng.normal(size=60)
    pictures = (targets[:, None, None, None] + rng.normal(size=(60, 3, 24, 32))).astype(np.float16)
    data, said = (pictures, targets, np.arange(60) < 12), []
    _, whole = image_loop.fit(Recipe(name, 8), *data, said.append)
    image_loop.fit(Recipe(name, 5), *data, said.append, tmp_path / "at.pt")
    said.clear()
    _, resumed = image_loop.fit(Recipe(name, 8), *data, said.append, tmp_path / "at.pt")
    assert whole[-1][0] < 0.7 * whole[0][0]
    assert np.allclose(resumed, whole)
    assert "epoch 6 of 8" in said[0]


@pytest.mark.parametrize("name", ["3conv3dense", "mobilenet"])
def test_an_export_agrees_with_torch(name, tmp_path):
    shape = 4, *Plan(name).form[1][::-1]
    network, pictures = (
        Recipe(name).network(*shape),
        np.random.default_rng(0).random((3, *shape), np.float32),
    )
    onnx_file.publish(network, shape, tmp_path, name)
    assert np.allclose(
        LocalModels(tmp_path).run(name, pictures).output,
        image_loop.outputs(network, pictures),
        atol=1e-4,
    )


class Corner(nn.Module):
    def forward(self, pictures):
        return torch.mean(pictures[:, :, 10:26, 64:84], dim=(1, 2, 3))[:, None]


def test_lime_finds_the_one_region_that_a_model_looks_at(tmp_path):
    onnx_file.publish(Corner(), (3, 72, 96), tmp_path, "corner")
    scaler = Scaler(columns=[OUTPUT], logged=[False], centre=[0], spread=[1])
    line = Member(scaler=scaler, predictor=Line(slopes=[0.2]), offset=6)
    regression = Model(name="corner", calibrated=True, anchor=line, half_width=0.1)
    details = {"architecture": "", "source": "photos", "drawn": False, "animals": []}
    card = Card(
        name="corner", modality=Modality.RGB, size=(96, 72), regression=regression, **details
    )
    colour = np.random.default_rng(0).integers(60, 120, (72, 96, 3), np.uint8)
    colour[8:28, 62:86] = colour[44:64, 10:34] = 240
    effects, _ = card.regions(Subject(colour, np.ones((72, 96), bool)), LocalModels(tmp_path))
    assert effects[10:26, 64:84].mean() > 10 * np.abs(effects[44:]).max()


def test_modalities_show_what_they_say(models):
    rng, mask = np.random.default_rng(0), np.tile(np.arange(96) < 48, (72, 1))
    subject = Subject(
        rng.integers(90, 110, (72, 96, 3), np.uint8), mask, depth_m=np.where(mask, 1.5, 3)
    )
    rgbd, depth, animal = (
        layers(subject, Modality(m), (96, 72), models) for m in ("rgbd", "depth", "animal")
    )
    assert np.array_equal(rgbd[3:], depth)
    assert np.ptp(depth) == 1.5
    assert rgbd[0].std() > 0.9, "equalising spreads a dull picture"
    assert animal[0, :, 48:].std() < 1e-4 < animal[0, :, :48].std()
    with pytest.raises(BadInputError, match="needs depth"):
        layers(Subject(subject.colour, mask), Modality.RGBD, (96, 72), models)
