"""The bytes and the CPU time of sending pictures as `auto`, beside JPEG and Pillow's PNG.

python -m benchmarks.wire FOLDER ...
"""

import argparse
import io
import time
from pathlib import Path

from PIL import Image

from scaffoldlang.core.picture import SUFFIXES, Picture, read_picture


def pillow_png(image: Image.Image) -> bytes:
    image.save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


ENCODERS = {
    "auto": lambda image: Picture(image).encoded("auto"),
    "jpeg": lambda image: Picture(image).encoded("jpeg"),
    "Pillow's PNG": pillow_png,
    "the choice alone": lambda image: Picture(image).wire_format()[:0],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    for folder in parser.parse_args().folders:
        pictures = [
            read_picture(path) for path in sorted(folder.iterdir()) if path.suffix.lower() in SUFFIXES
        ]
        as_png = sum(picture.wire_format() == "png" for picture in pictures)
        print(f"{folder}: {len(pictures)} pictures, {as_png} sent as PNG; the mean of each:")
        for name, encode in ENCODERS.items():
            seconds = []
            for _ in range(3):
                start = time.process_time()
                size = sum(len(encode(picture.image)) for picture in pictures)
                seconds.append(time.process_time() - start)
            share = 1 / len(pictures)
            print(f"  {name:17} {size * share / 1000:6.0f} kB {min(seconds) * share * 1000:7.1f} ms")


if __name__ == "__main__":
    main()
