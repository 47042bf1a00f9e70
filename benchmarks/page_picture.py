"""Makes the README's picture of the page: `python benchmarks/page_picture.py CLIP --height-m 1.8`."""

from pathlib import Path

import typer

from fixtures import laptop_tab, served
from limbwise_service.client import Client

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "page.jpg"


def main(clip: Path, height_m: float = 1.78, row: int = 80, output: Path = PICTURE) -> None:
    with served() as (url, _), Client(url) as client, laptop_tab(scale=1.25) as tab:
        job = client.submit(clip, options={"height_m": height_m})
        tab.goto(f"{url}/#/jobs/{job.id}")
        tab.wait_for_selector(".footage video")
        tab.get_by_role("button", name="Zoom").click()
        tab.get_by_role("slider").fill(str(row))
        tab.wait_for_selector(f".footage [data-row='{row}']")
        tab.get_by_role("heading", level=1).click()  # takes the focus ring off the scrubber
        plots = tab.locator(".plots").bounding_box()
        tab.screenshot(
            path=output, quality=88, clip={"x": 0, "y": 0, "width": 1440, "height": plots["y"] + plots["height"] + 11}
        )


if __name__ == "__main__":
    typer.run(main)
