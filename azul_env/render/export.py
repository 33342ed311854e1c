"""Scenes as PNG and GIF files."""

from collections.abc import Sequence

from PIL import Image

from azul_env.render.image import table_image
from azul_env.render.scene import Scene
from azul_env.support.atomic import StrPath, replacing
from azul_env.support.errors import AzulError

_COLOURS = 255  # and one for what has not changed
_MOST_FRAMES = 2000  # Pillow holds them all in memory
_SAMPLES = 8  # scenes that the palette is chosen from
_SHORTEST_MS, _LONGEST_MS = 20, 600_000  # viewers slow down shorter frames; the format ends above


def write_png(path: StrPath, scene: Scene) -> None:
    with replacing(path) as file:
        table_image(scene).save(file, "PNG", optimize=True)


def write_gif(path: StrPath, scenes: Sequence[Scene], speed: float) -> None:
    """A loop at `speed` moves a second. With one palette, a frame stores only what changes."""
    if len(scenes) > _MOST_FRAMES:
        raise AzulError(
            f"The GIF would have {len(scenes):,} frames; the limit is {_MOST_FRAMES:,}."
        )
    palette = _palette(scenes)
    frames = (
        table_image(each).quantize(palette=palette, dither=Image.Dither.NONE) for each in scenes
    )
    times = [
        min(max(round(1000 * each.beats / speed), _SHORTEST_MS), _LONGEST_MS) for each in scenes
    ]
    duration = times if len(times) > 1 else times[0]
    with replacing(path) as file:
        next(frames).save(
            file,
            "GIF",
            save_all=True,
            append_images=frames,
            duration=duration,
            loop=0,
            optimize=True,
        )


def _palette(scenes: Sequence[Scene]) -> Image.Image:
    scoring = max(scenes, key=lambda scene: any(board.floor_cost for board in scene.boards))
    samples = [*scenes[:: max(1, len(scenes) // _SAMPLES)], scoring, scenes[-1]]
    images = [table_image(scene) for scene in samples]
    sheet = Image.new("RGB", (images[0].width, images[0].height * len(images)))
    for index, image in enumerate(images):
        sheet.paste(image, (0, index * image.height))
    return sheet.quantize(_COLOURS, Image.Quantize.FASTOCTREE)
