"""What the teacher and the student learn from a batch of crops: their losses."""

import copy

import torch
from chance import Dice
from crops import SIDE, Atlas, Crops
from optimisers import Group, Muon, adam
from spoil import Spoiler, Spoilt
from student import Student
from teacher import DEPTH, Teacher
from torch import Tensor, nn
from torch.nn import functional

MOSAIC = 4  # crops along a side of the student's input, so that it seldom meets zero padding
DENSITY_WEIGHT = 0.3
LARGEST_DENSITY_LOGIT = 4.0


def in_bfloat16(model: nn.Module, images: Tensor) -> tuple[Tensor, Tensor]:
    with torch.autocast(images.device.type, torch.bfloat16, images.is_cuda, cache_enabled=False):
        logits, tokens = model(images.contiguous(memory_format=torch.channels_last))
    return logits.float(), tokens.float()


def activate(logits: Tensor) -> Tensor:
    density = logits[:, 3:].clamp(max=LARGEST_DENSITY_LOGIT).exp()
    return torch.cat([logits[:, :3].sigmoid(), density], 1)


def output_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy and Dice for the three probabilities, and Poisson's deviance for density."""
    axes = (0, 2, 3)
    values, total = activate(logits), weights.sum(axes) + 1
    entropy = functional.softplus(logits) - targets * logits
    overlap = (weights * values * targets).sum(axes)
    dice = 1 - (2 * overlap + 1) / ((weights * (values**2 + targets**2)).sum(axes) + 1)
    # Past its limit the exponential goes on as a straight line, so that it still has a gradient.
    rate = values * (1 + (logits - LARGEST_DENSITY_LOGIT).relu())
    deviance = rate - targets * (logits + 1 - targets.clamp(min=1e-6).log())
    classes = ((weights * entropy).sum(axes) / total + 0.5 * dice)[:3].sum()
    return classes + DENSITY_WEIGHT * ((weights * deviance).sum(axes) / total)[3]


def blend(
    crops: Crops, spoilt: Spoilt, opinion: Tensor, label_share: float, opinion_weight: Tensor
) -> tuple[Tensor, Tensor]:
    """Targets and their weights, from the labels and from another model's opinion."""
    of_labels = crops.trust * label_share
    of_opinion = (1 - of_labels) * opinion_weight
    weights = of_labels + of_opinion
    targets = (of_labels * crops.labels + of_opinion * opinion) / weights.clamp(min=1e-6)
    return targets * (1 - spoilt.hidden), torch.maximum(weights, spoilt.hidden) * spoilt.weight


class Lesson(nn.Module):
    """`forward` gives the loss of a new batch. `average` follows `model` and is what is kept."""

    unlabelled: float  # the share of crops from land with no labels
    average_decay: float

    def __init__(self, model: nn.Module, atlas: Atlas, batch: int) -> None:
        super().__init__()
        self.model, self.atlas, self.batch, self.spoiler = model, atlas, batch, Spoiler()
        self.average = copy.deepcopy(model).eval().requires_grad_(False)

    def groups(self) -> list[Group]:
        raise NotImplementedError


class TeacherLesson(Lesson):
    """Labels; and where there are none, its own running average's view of the clean crop."""

    unlabelled = 0.17
    average_decay = 0.997

    def groups(self) -> list[Group]:
        assert isinstance(self.model, Teacher)
        backbone = self.model.backbone
        decoder = [p for name, p in self.model.named_parameters() if "backbone" not in name]
        levels = [list(block.parameters()) for block in backbone.blocks]
        levels[0] += [backbone.positions, *backbone.patches.parameters()]
        rates = [7e-5 * 0.88 ** (DEPTH - 1 - n) for n in range(DEPTH)]
        return [adam(decoder, 1.5e-3, 0.02), *map(adam, levels, rates)]

    def forward(self, progress: Tensor) -> Tensor:
        with torch.no_grad():
            crops = self.atlas(self.batch)
            spoilt = self.spoiler(crops.images)
            opinion = activate(in_bfloat16(self.average, crops.images)[0])
            confidence = 0.6 * (5 * (progress - 0.15)).clamp(0, 1)
            targets, weights = blend(crops, spoilt, opinion, 1.0, confidence)
        return output_loss(in_bfloat16(self.model, spoilt.pixels[:, :3])[0], targets, weights)


def to_mosaics(crops: Tensor) -> Tensor:
    _, channels, side, _ = crops.shape
    tiles = crops.reshape(-1, MOSAIC, MOSAIC, channels, side, side).permute(0, 3, 1, 4, 2, 5)
    return tiles.reshape(-1, channels, MOSAIC * side, MOSAIC * side)


def mix_up(crops: Crops) -> Crops:
    """Overlays some crops on others. Only the teacher can say what the result shows."""
    dice = Dice.like(crops.images)
    mixed = dice.chance(0.2)
    images = torch.lerp(crops.images, crops.images.roll(2, 0), mixed * dice.uniform(0.1, 0.5))
    return Crops(images, crops.labels, crops.trust * ~mixed)


class StudentLesson(Lesson):
    """From the spoilt crop: the labels, and the teacher's outputs and tokens for the clean one."""

    unlabelled = 0.35
    average_decay = 0.999

    def __init__(self, model: Student, atlas: Atlas, batch: int, teacher: Teacher) -> None:
        super().__init__(model, atlas, batch)
        self.teacher = teacher.eval().requires_grad_(False)

    def groups(self) -> list[Group]:
        named = dict(self.model.named_parameters())
        hidden = [named.pop(name) for name in list(named) if name.startswith("convolutions")]
        return [Group(Muon(hidden, 0.05), 3e-3), adam(list(named.values()), 3e-3)]

    def forward(self, progress: Tensor) -> Tensor:
        with torch.no_grad():
            crops = mix_up(self.atlas(self.batch))
            spoilt = self.spoiler(crops.images)
            opinion, tokens = in_bfloat16(self.teacher, crops.images)
            targets, weights = blend(
                crops, spoilt, activate(opinion), 0.3, torch.ones_like(progress)
            )
            tokens = functional.interpolate(tokens, (SIDE // 16, SIDE // 16), mode="bilinear")
            tokens = tokens - tokens.mean((0, 2, 3), keepdim=True)
            clear = functional.avg_pool2d(spoilt.weight * (1 - spoilt.hidden), 8)
        logits, guesses = in_bfloat16(self.model, to_mosaics(spoilt.pixels))
        likeness = functional.cosine_similarity(guesses, to_mosaics(tokens))[:, None]
        mimicry = ((1 - likeness) * to_mosaics(clear)).mean()
        return output_loss(logits, to_mosaics(targets), to_mosaics(weights)) + mimicry
