"""Points, boxes and the transform from source to canvas.

The origin is the top left corner; x runs right and y down. Coordinates are continuous: the pixel in
column 3 covers x from 3 to 4.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Axis = Literal["x", "y"]
Point = tuple[float, float]
Size = tuple[int, int]


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    @classmethod
    def around(cls, points: Iterable[Point]) -> "Box":
        xs, ys = zip(*points, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @classmethod
    def union(cls, boxes: Iterable["Box"]) -> "Box":
        return cls.around(corner for box in boxes for corner in (box[:2], box[2:]))

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def center(self) -> Point:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    @property
    def corners(self) -> tuple[Point, Point, Point, Point]:
        return (self.x0, self.y0), (self.x1, self.y0), (self.x1, self.y1), (self.x0, self.y1)

    def holds(self, point: Point) -> bool:
        return self.x0 <= point[0] <= self.x1 and self.y0 <= point[1] <= self.y1

    def encloses(self, other: "Box") -> bool:
        return self.x0 <= other.x0 and self.y0 <= other.y0 and other.x1 <= self.x1 and other.y1 <= self.y1

    def overlaps(self, other: "Box") -> bool:
        """Boxes that only touch do not overlap."""
        return self.x0 < other.x1 and other.x0 < self.x1 and self.y0 < other.y1 and other.y0 < self.y1

    def nearest(self, point: Point) -> Point:
        """The point of this box that is closest to `point`."""
        return min(max(point[0], self.x0), self.x1), min(max(point[1], self.y0), self.y1)

    def clip(self, to: "Box") -> "Box":
        if to.encloses(self):
            return self
        return Box(*to.nearest((self.x0, self.y0)), *to.nearest((self.x1, self.y1)))

    def grow(self, dx: float, dy: float) -> "Box":
        return Box(self.x0 - dx, self.y0 - dy, self.x1 + dx, self.y1 + dy)

    def pixels(self) -> tuple[int, int, int, int]:
        """The nearest whole pixels, as Pillow takes them."""
        return round(self.x0), round(self.y0), round(self.x1), round(self.y1)


class Transform(NamedTuple):
    """Scales, then shifts: (x, y) becomes (x * sx + dx, y * sy + dy)."""

    sx: float = 1
    sy: float = 1
    dx: float = 0
    dy: float = 0

    @classmethod
    def between(cls, start: Box, end: Box) -> "Transform":
        sx, sy = end.width / start.width, end.height / start.height
        return cls(sx, sy, end.x0 - start.x0 * sx, end.y0 - start.y0 * sy)

    def point(self, point: Point) -> Point:
        return point[0] * self.sx + self.dx, point[1] * self.sy + self.dy

    def box(self, box: Box) -> Box:
        sx, sy, dx, dy = self
        return Box(box.x0 * sx + dx, box.y0 * sy + dy, box.x1 * sx + dx, box.y1 * sy + dy)

    def inverse(self) -> "Transform":
        return Transform(1 / self.sx, 1 / self.sy, -self.dx / self.sx, -self.dy / self.sy)


def tidy(values: Iterable[float]) -> list[float]:
    """Coordinates as users read them: to a thousandth of a pixel, and whole where they are whole."""
    return [int(r) if (r := round(float(value), 3)).is_integer() else r for value in values]
