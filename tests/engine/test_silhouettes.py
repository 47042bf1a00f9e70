import numpy as np
import pytest

from clips import BACKGROUND
from limbwise.media import open_media
from limbwise.media.picture import Picture
from limbwise.silhouettes.background import Background
from limbwise.silhouettes.colours import UNIFORM_DENSITY, mean_shift
from limbwise.silhouettes.features import describe
from limbwise.silhouettes.skin import SkinModel

SIZE = (320, 240)


def test_mean_shift_finds_the_modes_heaviest_first():
    random = np.random.default_rng(0)
    points = np.vstack([random.normal(centre, 1.5, (count, 2)) for centre, count in (((30, 5), 100), ((0, 0), 300))])
    modes, labels = mean_shift(points, np.ones(400), 9)
    np.testing.assert_allclose(modes, [(0, 0), (30, 5)], atol=0.5)
    assert labels.tolist() == [1] * 100 + [0] * 300


def test_a_person_who_lingers_is_left_out_of_the_learned_scene():
    scene = next(open_media(BACKGROUND).read([0]))[1].whole()

    def with_box(left):
        pixels = scene.copy()
        pixels[60:180, left : left + 30] = (255, 0, 255)
        return Picture.covering(pixels, SIZE)

    person = np.zeros(SIZE[::-1], np.float32)
    person[60:180, 100:130] = 1
    learned = Background.from_video(with_box(100), person, [with_box(100)] * 14 + [with_box(200)] * 6)
    assert np.abs(learned.layers.pixels[..., :3] - scene).max() < 1
    unmoved = Background.from_video(with_box(100), person, [with_box(100)] * 20)
    np.testing.assert_array_equal(unmoved.layers.pixels[..., 3], 1 - person)


def test_shadow_and_exposure_are_scene_and_a_new_colour_is_not():
    empty = next(open_media(BACKGROUND).read([0]))[1]
    pixels = empty.whole() * 0.9
    pixels[200:230, 20:80] *= 0.6
    pixels[200:230, 100:160] = (200, 30, 30)
    density, _ = Background.from_picture(empty, SIZE, SIZE).density(pixels.astype(np.uint8), np.eye(3))
    assert np.median(density[200:230, 20:80]) > 20 * UNIFORM_DENSITY > density[200:230, 100:160].max()


def test_clusters_part_a_forearm_from_the_shirt_and_hide_the_folds(fitted):
    _, fit = fitted
    column, row = fit.patches[0].window.camera.project((fit.joints_m[5] + fit.joints_m[7]) / 2).round().astype(int)
    chest_column, chest_row = (
        fit.patches[0].window.camera.project(0.8 * fit.joints_m[0] + 0.2 * fit.joints_m[1]).round().astype(int)
    )
    clusters = fit.patches[0].evidence.maps.clusters
    assert 0 != clusters[row, column] != clusters[chest_row, chest_column] != 0
    assert fit.patches[0].appearance.palette.clusters.max() <= 6
    assert not fit.patches[0].evidence.edges[chest_row - 2 : chest_row + 2, chest_column - 4 : chest_column + 4].any()


def figure():
    """A trunk with a head, and one bare arm held out."""
    silhouette, skin = np.zeros((2, 140, 140), bool)
    silhouette[20:120, 50:70] = True
    silhouette[40:46, 70:110] = skin[40:46, 70:110] = skin[20:38, 50:70] = True
    return silhouette, skin


def test_features_are_what_the_paper_describes():
    shape = describe(*figure())
    assert (shape.centre_px.tolist(), shape.length_px, shape.width) == (
        [59.5, 69.5],
        100,
        0.2,
    )  # The arm does not count.
    assert np.allclose(shape.contour[0], (0, -0.5), atol=0.01)
    assert shape.skin[2:].max() == 0 < shape.skin[1, 3]
    np.testing.assert_allclose(
        shape.corners[[0, 1, 4, 5]], [(-0.1, -0.5), (0.1, -0.5), (-0.1, 0.5), (0.1, 0.5)], atol=0.03
    )
    assert np.isnan(shape.corners[2]).all()  # a straight side
    assert np.isnan(describe(figure()[0], figure()[0] & False).skin).all()


@pytest.mark.parametrize("tone", [(245, 205, 180), (215, 160, 125), (150, 105, 75), (75, 50, 40)])
def test_skin_of_any_tone_is_told_from_khaki(tone):
    silhouette, skin = figure()
    pixels = np.where(skin[..., None], tone, (150, 135, 105)) + np.random.default_rng(0).normal(0, 2, (140, 140, 3))
    found = SkinModel().find(pixels.clip(0, 255).astype(np.uint8), silhouette)
    assert (found & skin).sum() / (found | skin).sum() > 0.8
