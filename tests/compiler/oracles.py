"""Pictures of coloured squares, and what a model that makes no mistakes would see in a request."""

import numpy as np
from PIL import Image, ImageDraw

import scaffoldlang as sl


def squares(size, *boxes, color="red"):
    image = Image.new("RGB", size, "white")
    for x0, y0, x1, y1 in boxes:
        ImageDraw.Draw(image).rectangle((x0, y0, x1 - 1, y1 - 1), color)
    return image


def red_boxes(image):
    """The bounding box of each red rectangle in the image."""
    pixels = np.asarray(image).astype(int)
    red, found = (pixels[..., 0] > 200) & (pixels[..., 1] < 100), []
    while red.any():
        y, x = np.unravel_index(red.argmax(), red.shape)
        right = x + np.append(red[y, x:], False).argmin()
        bottom = y + np.append(red[y:, x], False).argmin()
        if min(right - x, bottom - y) > 1:
            found.append((int(x), int(y), int(right), int(bottom)))
        red[max(0, y - 1) : bottom + 1, max(0, x - 1) : right + 1] = False
    return found


def seen(out):
    return red_boxes(out.request[-1].pictures[0].image)


def sure(yes):
    return sl.Reply("yes" if yes > 0.5 else "no", probabilities={"yes": yes, "no": 1 - yes})


def carry(out, model):
    """A user's own loop."""
    while not out.done:
        out = out.next(model(out))
    return out


def inside(point, box):
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]
