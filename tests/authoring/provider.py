"""A region provider that needs no model, for commands that run in their own process."""

from scaffoldlang.regions.provider import Provider


def quarters(size):
    width, height = size
    return [{"box": [x, y, x + width // 2, y + height // 2]} for x, y in [(0, 0), (width // 2, height // 2)]]


class Quarters(Provider):
    """`quarters:LOG` finds two quarters of any picture, and adds a line to the file LOG each time."""

    identity = None

    def __init__(self, log):
        self.log = log

    def find(self, image, limit):
        print("A model may chatter on standard output.", flush=True)
        with open(self.log, "a") as log:  # noqa: PTH123
            print(image.size, file=log)
        return quarters(image.size)


def install(folder):
    """Registers it as another package would, for a process that has `folder` on its path."""
    (info := folder / "quarters-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: quarters\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[scaffoldlang.regions]\nquarters = {__name__}:Quarters\n")
