"""Tiny random models check the plumbing and the arithmetic. One real detector checks the whole."""

import json
import pickle

import numpy as np
import pytest
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.marks.regions import read_regions
from scaffoldlang.regions import detect, hub, segment
from scaffoldlang.regions.finder import RegionFinder
from scaffoldlang.regions.overlap import box_iou
from tests.support import COFFEE, photo

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    import torch
    import transformers as hf

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("models")
    vision = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "mlp_dim": 32}
    vision |= {"image_size": 128, "output_channels": 32, "window_size": 3, "global_attn_indexes": [1]}
    parts = {
        "vision_config": vision | {"num_pos_feats": 16},
        "prompt_encoder_config": {"hidden_size": 32, "image_size": 128},
        "mask_decoder_config": {"hidden_size": 32, "mlp_dim": 32, "num_attention_heads": 4},
    }
    square = hf.SamImageProcessor(size={"longest_edge": 128}, pad_size={"height": 128, "width": 128})
    sam = hf.SamModel(hf.SamConfig(**parts))
    for weight in sam.parameters():  # biases and positions start at zero, which would hide mistakes
        weight.data += 0.15 * torch.randn_like(weight)
    sam.mask_decoder.iou_prediction_head.proj_out.bias.data += 9
    for reader in sam.mask_decoder.output_hypernetworks_mlps:  # so that its masks are stable
        reader.proj_out.weight.data *= 200
    parts["mask_decoder_config"]["vit_dim"] = 32
    resnet = hf.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=["stage4"])
    small = {
        "d_model": 16,
        "encoder_layers": 1,
        "decoder_layers": 1,
        "encoder_ffn_dim": 8,
        "decoder_ffn_dim": 8,
    }
    detr = hf.DetrForObjectDetection(hf.DetrConfig(backbone_config=resnet, id2label={0: "cup"}, **small))
    detr.class_labels_classifier.bias.data[0] = 50
    segformer = hf.SegformerConfig(hidden_sizes=[40] * 4, depths=[1] * 4, id2label={0: "sky", 1: "road"})
    for name, model, processor in [
        ("sam", sam, square),
        ("sam_hq", hf.SamHQModel(hf.SamHQConfig(**parts)), square),
        ("detr", detr, hf.DetrImageProcessor(size={"shortest_edge": 64, "longest_edge": 96})),
        ("headless", detr.model, hf.DetrImageProcessor()),
        ("segformer", hf.SegformerForSemanticSegmentation(segformer), hf.SegformerImageProcessor(size=64)),
    ]:
        model.save_pretrained(folder / name)
        processor.save_pretrained(folder / name)
    return folder


@pytest.mark.parametrize("size", [(640, 480), (200, 530)])
def test_the_cheaper_order_gives_transformers_own_masks(models, size, monkeypatch):
    import torch
    import transformers as hf

    from scaffoldlang.regions import sam

    monkeypatch.setattr(sam, "_QUERIES_AT_ONCE", 24)
    processor, image = hf.AutoImageProcessor.from_pretrained(models / "sam"), photo(*size)
    prompter = sam.PointPrompter(hf.SamModel.from_pretrained(models / "sam"), processor, torch.float32)
    patches, (height, width) = prompter.embed(image)
    logits, quality = map(torch.cat, zip(*prompter.masks(patches, (height, width), 3), strict=True))
    points = [[[(x + 0.5) / 3 * width, (y + 0.5) / 3 * height]] for y in range(3) for x in range(3)]
    pixels = processor(images=image, return_tensors="pt")["pixel_values"]
    with torch.inference_mode():
        theirs = hf.SamModel.from_pretrained(models / "sam")(pixels, input_points=torch.tensor([points]))
    expected = theirs.pred_masks[0].flatten(0, 1)[:, : -(-height // 4), : -(-width // 4)]
    assert expected.std() > 0.1
    torch.testing.assert_close(logits, expected, atol=2e-3, rtol=1e-3)
    torch.testing.assert_close(quality, theirs.iou_scores.flatten(), atol=2e-3, rtol=1e-3)


class Drawn:
    """Stands in for SAM on a picture of 800 x 400: each mask is a quality, a certainty and some boxes."""

    def __init__(self, *masks):
        self.given = masks

    def embed(self, image):
        return None, (400, 800)

    def masks(self, patches, extent, side):
        import torch

        for quality, certainty, *boxes in self.given:
            logits = torch.full((1, 100, 200), -float(certainty))
            for x0, y0, x1, y1 in np.array(boxes) // 4:
                logits[0, y0:y1, x0:x1] *= -1
            yield logits, torch.tensor([quality])


def test_whole_objects_come_first_once_each_and_without_specks():
    whole, part, other = (40, 40, 360, 360), (60, 60, 160, 160), (500, 100, 700, 300)
    prompter = Drawn(
        (0.99, 9, part),
        (0.8, 9, whole, (780, 380, 788, 388), (200, 200, 208, 208)),  # with a speck and a pinhole
        (0.7, 9, (40, 40, 360, 340)),
        (0.9, 9, other),
        (0.2, 9, (400, 0, 800, 80)),
        (0.9, 0.5, (400, 320, 800, 400)),
        (0.99, 9, (0, 0, 800, 400)),
        (0.99, 9, (0, 0, 0, 0)),
    )
    regions = read_regions(segment._by_points(prompter, Image.new("RGB", (800, 400)), 40))
    assert [region.bounds for region in regions] == [whole, other, part]
    assert regions[0].mask.area == pytest.approx(320 * 320, abs=20)
    assert len(segment._by_points(prompter, Image.new("RGB", (800, 400)), 2)) == 2
    assert segment._by_points(Drawn(), Image.new("RGB", (800, 400)), 40) == []


@pytest.mark.parametrize("source", ["segment:sam", "segment:segformer", "detect:detr"])
def test_a_model_gives_marks_and_a_second_finder_needs_no_weights(models, source, monkeypatch):
    monkeypatch.chdir(models)
    finder, image = RegionFinder(source), photo(1300, 700)
    regions = finder(image)
    assert 1 <= len(regions) <= 40
    assert all(region.mask is None or region.mask.size == image.size for region in read_regions(regions))
    assert len(sl.load("set_of_mark").compile(image, marks=regions).scene.anchors) == len(regions)
    assert json.loads(json.dumps(finder.identity)) == finder.identity
    monkeypatch.setattr(hub.HubProvider, "find", None)
    assert RegionFinder(source)(image) == pickle.loads(pickle.dumps(finder))(image) == regions


def test_other_promptable_models_go_through_the_pipeline(models, monkeypatch):
    for name, value in {"POINTS_PER_SIDE": 2, "MIN_QUALITY": -9, "MIN_STABILITY": -1}.items():
        monkeypatch.setattr(segment, name, value)
    regions = read_regions(RegionFinder(f"segment:{models / 'sam_hq'}")(photo(1100, 200)))
    assert {region.mask.size for region in regions} == {(1100, 200)}


def test_weights_load_once_and_again_when_they_change(models, monkeypatch):
    loads, load = [], detect.Detector.load
    monkeypatch.setattr(hub, "_loaded", {})
    monkeypatch.setattr(detect.Detector, "load", lambda *given: loads.append(1) or load(*given))
    source = f"detect:{models / 'detr'}"
    assert [RegionFinder(source)(photo(side, 99))[0]["text"] for side in (98, 99)] == ["cup", "cup"]
    assert len(loads) == 1
    (models / "detr" / "model.safetensors").touch()
    RegionFinder(source)(photo(99, 99))
    assert len(loads) == 2


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("detect:sam", "is a sam model, not an object detector"),
        ("segment:detr", "is an object detector; write `detect:detr`"),
        ("detect:headless", "lacks 8 of the weights"),
        ("segment:.", "holds no model"),
        ("segment:./none", "neither a folder nor a name"),
    ],
)
def test_a_wrong_model_is_explained(models, source, words, monkeypatch):
    monkeypatch.chdir(models)
    with pytest.raises(sl.InputError, match=words):
        RegionFinder(source)(photo())


def test_detr_finds_the_cup():
    regions = RegionFinder("detect:facebook/detr-resnet-50")(COFFEE)
    (cup,) = (region["box"] for region in regions if region["text"] == "cup")
    assert box_iou(cup, [170, 20, 410, 290]).item() > 0.8
