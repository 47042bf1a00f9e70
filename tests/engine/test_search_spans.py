"""A short part of one video, against a long one from another camera."""

from dataclasses import replace

import numpy as np
import pytest

from limbwise.inputs.calibration_formats import as_toml
from limbwise.inputs.request import prepare
from limbwise.methods.search_spans import narrowed
from limbwise.tracking.person import Person
from tracks import RING, TRUE_M, blank_video, track_of

CAMERAS, FRAMES = (RING[0], RING[3]), 90
MOTION_M = TRUE_M[:FRAMES]
WAITING_M = np.repeat(TRUE_M[-1:], 300, 0)


def kept_s(folder, other_m, lead=0):
    """The span of the other video that is to be followed, and how many of its frames were searched to find that."""
    seen_m, searched = {lead: MOTION_M, 1 - lead: other_m}, []
    media = [blank_video(folder, tuple(side // 8 for side in CAMERAS[n].size), len(seen_m[n])) for n in (0, 1)]
    request = prepare(media, calibration=as_toml(CAMERAS))

    def person(view, frames):
        track = track_of(seen_m[view], request.recordings[view].cameras[:1], noise_px=0.25).only(frames)
        return Person(view, replace(track, joined=frames > frames[0]), frames, [None] * len(frames), frames[0])

    def people_in(view, recording, _):
        searched.extend(recording.frames)
        yield person(view, recording.frames)

    recording = narrowed(request, person(lead, np.arange(FRAMES)), people_in)[1 - lead]
    return recording.clock_s[recording.frames[[0, -1]]], len(searched)


@pytest.mark.parametrize("waits", [0, 1, 3])
def test_only_the_same_moments_are_followed_at_the_full_rate(tmp_path_factory, waits):
    second_m = np.concatenate([*[WAITING_M] * waits, MOTION_M, *[WAITING_M] * (3 - waits)])
    span_s, searched = kept_s(tmp_path_factory.getbasetemp(), second_m)
    assert span_s == pytest.approx(np.clip([10 * waits - 2, 10 * waits + 5], 0, 33), abs=0.1)
    assert searched <= len(second_m) / 6 + 1


def test_all_is_followed_where_the_motion_comes_twice(tmp_path_factory):
    second_m = np.concatenate([WAITING_M, MOTION_M, WAITING_M, MOTION_M])
    assert kept_s(tmp_path_factory.getbasetemp(), second_m)[0] == pytest.approx([0, 26], abs=0.1)


def test_a_video_of_much_the_same_length_is_not_searched_first(tmp_path_factory):
    span_s, searched = kept_s(tmp_path_factory.getbasetemp(), np.concatenate([WAITING_M, MOTION_M]))
    assert (span_s.round().tolist(), searched) == ([0, 13], 0)


def test_the_first_video_stays_whole_when_the_subject_is_chosen_in_a_short_one(tmp_path_factory):
    first_m = np.concatenate([WAITING_M, MOTION_M, WAITING_M, WAITING_M])
    assert kept_s(tmp_path_factory.getbasetemp(), first_m, lead=1)[0] == pytest.approx([0, 33], abs=0.1)
