"""One pass through a video, which detects the subject in every keyframe, and the others as often as they need."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import MARKERS
from limbwise.detection.augmentation import MOST_AUGMENTATIONS, augmented
from limbwise.detection.detector import Detector
from limbwise.inputs.recording import Recording
from limbwise.media.picture import Picture
from limbwise.media.playback import read_backwards
from limbwise.progress import Stages
from limbwise.tracking.camera_motion import CameraMotionDetector
from limbwise.tracking.cuts import Step, leaps, steps_of
from limbwise.tracking.erasing import with_erased_hidden, without
from limbwise.tracking.identities import TrackedPeople, TrackRecord, identities_of
from limbwise.tracking.keyframes import Keyframe, KeyframeSettings, first_in_each_step
from limbwise.tracking.routes import onward
from limbwise.tracking.schedule import Schedule
from limbwise.tracking.tracker import Tracker
from limbwise.tracking.tracklet import SAME_MASK_SHARE, Observation, Tracklet, share_on


def track_people(
    recording: Recording,
    detector: Detector,
    frame: int,
    first: list[Observation],
    settings: KeyframeSettings,
    stages: Stages,
) -> TrackedPeople:
    """Both ways from a `frame` that shows the people of `first`, of whom the first is followed as the subject.

    The recording's first and last frames, and those with a pose of the user's, are always keyframes.
    """
    start = Step(frame, first[0].picture)
    forced = {*recording.frames[[0, -1]].tolist(), *(pose.frame for pose in recording.poses)}
    # What is never asked for need not be decoded.
    spaced = first_in_each_step(recording.clock_s[recording.frames] - recording.clock_s[start.frame])
    candidates = np.union1d(recording.frames[spaced], np.intersect1d(recording.frames, [*forced]))
    recording = recording if settings.every_frame else replace(recording, frames=candidates)
    total, done = len(recording.frames), 0
    following = _Following(recording, detector, settings, forced)
    following.begin(start, first)
    for run in onward(recording, start.frame):
        for _ in following.along(start, first, run):
            stages.report("detecting", min(done := done + 1, total), total)
    for newcomer in (each for each in following.newcomers if len(each[0].xy_px) > 2):
        for _ in following.before_they_were_found(*newcomer):
            stages.report("detecting", total, total)
    return TrackedPeople(
        identities_of(following.people, recording.clock_s), tuple(sorted(following.cuts)), following.camera_may_move
    )


@dataclass
class _Following:
    recording: Recording
    detector: Detector
    settings: KeyframeSettings
    forced: set[int]
    people: list[TrackRecord] = field(default_factory=list)
    newcomers: list[tuple[TrackRecord, Observation, int, bool]] = field(default_factory=list)
    cuts: list[int] = field(default_factory=list)
    camera_may_move: bool = False

    def begin(self, start: Step, found: list[Observation]) -> None:
        self.people = [TrackRecord(at_start=True) for _ in found]
        for index, (person, seen) in enumerate(zip(self.people, found, strict=True)):
            count = self.settings.augmentations * (index == 0 or self.settings.everyone)
            self._record(
                person, start, seen, MOST_AUGMENTATIONS if count and len(self.recording.frames) == 1 else count
            )

    def along(self, start: Step, first: list[Observation], run: Iterator[tuple[int, Picture]]) -> Iterator[None]:
        """Yields at each frame."""
        settings, start_s = self.settings, self.recording.clock_s[start.frame]
        tracker = Tracker(self.detector, first, start_s, settings.search_every_s, settings.everyone)
        tracklets, people = tracker.tracklets, self.people[: len(first)]
        schedules = {index: Schedule(start_s, last=seen, masked_s=start_s) for index, seen in enumerate(first)}
        before, camera = start, CameraMotionDetector()
        camera.moved(start.picture, start_s, [seen.detection.crop for seen in first])
        for step in steps_of(self.recording.source, before, run):
            yield
            time_s, everybody = (
                self.recording.clock_s[step.frame],
                step.abrupt or step.before_abrupt or step.frame in self.forced,
            )
            due = [
                index
                for index, each in schedules.items()
                if everybody or each.is_due(time_s) or (settings.every_frame and not index)
            ]
            found = tracker.step(step.picture, time_s, due, step.abrupt) if due else {}
            if cut := step.new_scene or (step.abrupt and _leaps(schedules[0], found.get(0), time_s)):
                self.cuts.append(max(step.frame, before.frame))
            for index, seen in found.items():
                if seen and index == len(people):
                    people.append(TrackRecord())
                    self.people.append(people[-1])
                if seen and index not in schedules:
                    self.newcomers.append((people[index], tracklets[index].last, step.frame, step.frame > before.frame))
                # While the subject is lost, someone who was never seen beside them may turn out to be them.
                closely = not index or settings.everyone or (tracklets[0].lost and not people[index].beside(people[0]))
                schedule, known = schedules.setdefault(index, Schedule(time_s)), len(people[index].xy_px) > 0
                augmentations = settings.augmentations * (closely and (cut or not schedule.last))
                schedule.advance(seen, time_s, settings)
                schedule.wait_s = settings.bystander_step_s if known and not closely else schedule.wait_s
                masked = closely and schedule.takes_mask(time_s, settings.mask_every_s * (not settings.everyone))
                self._record(people[index], step, seen, augmentations, masked)
            schedules = {
                index: each for index, each in schedules.items() if not index or not tracklets[index].gone(time_s)
            }
            if found and not self.camera_may_move:
                crops = [tracklets[index].expected(time_s) for index in schedules]
                self.camera_may_move = camera.moved(step.picture, time_s, crops)
            self.camera_may_move, before = self.camera_may_move or step.new_scene, step

    def before_they_were_found(
        self, person: TrackRecord, seen: Observation, frame: int, forwards: bool
    ) -> Iterator[None]:
        """A newcomer is followed against the way of the pass, until they are gone or known. Yields at each frame."""
        frames, clock_s = self.recording.frames, self.recording.clock_s
        frames = frames[
            np.searchsorted(sorted(self.cuts), frames, "right") == np.searchsorted(sorted(self.cuts), frame, "right")
        ]
        source = self.recording.source
        run = read_backwards(source, frames[frames < frame]) if forwards else source.read(frames[frames > frame])
        tracklet, schedule = Tracklet(seen, clock_s[frame]), Schedule(clock_s[frame], last=seen)
        others = [(one, np.array(sorted(one.xy_px))) for one in self.people if one is not person]
        for step in (Step(*each) for each in run):
            yield
            if tracklet.gone(time_s := clock_s[step.frame]) or step.frame in person.xy_px:
                return
            if schedule.is_due(time_s) or step.frame in self.forced:
                near = list(_around(others, step.frame, clock_s, self.settings.longest_step_s))
                masks = (one.mask.odds() for one in near if one.mask and tracklet.may_be_behind(one.xy_px, time_s))
                found = tracklet.detect(self.detector, without(step.picture, masks), time_s)
                if found and (any(_lies_on(found, one) for one in near) or not tracklet.accepts(found, time_s)):
                    found = None
                tracklet.update(found, time_s) if found else tracklet.miss()
                closely = self.settings.everyone
                augmentations = self.settings.augmentations * (closely and not schedule.last)
                schedule.advance(found, time_s, self.settings)
                schedule.wait_s = schedule.wait_s if closely else self.settings.bystander_step_s / 2
                self._record(person, step, found, augmentations, closely)

    def _record(
        self, person: TrackRecord, step: Step, seen: Observation | None, augmentations: int, masked: bool = True
    ) -> None:
        if not seen:
            person.keyframes[step.frame] = Keyframe.unseen(step.frame)
            return
        person.note(step.frame, step.picture, seen)
        detection, scatter_px = seen.detection, np.zeros(len(MARKERS))
        if augmentations:
            detection, scatter_px = augmented(self.detector, seen.picture, detection, augmentations)
        detection = with_erased_hidden(seen.picture, detection)
        person.keyframes[step.frame] = Keyframe.of(step.frame, detection, scatter_px, masked)


def _leaps(schedule: Schedule, seen: Observation | None, time_s: float) -> bool:
    last, elapsed_s = schedule.last, abs(time_s - schedule.tried_s)
    return bool(last and seen and leaps(last.detection.xy_px, seen.detection.xy_px, last.height_px, elapsed_s))


def _lies_on(seen: Observation, other: Keyframe) -> bool:
    return seen.shows(other.xy_px) or bool(
        other.mask and share_on(other.mask.odds(), seen.detection.xy_px) > SAME_MASK_SHARE
    )


def _around(people: list[tuple[TrackRecord, Array]], frame: int, clock_s: Array, within_s: float) -> Iterator[Keyframe]:
    """Everyone's keyframes just before and after a frame, given the frames that show them."""
    for person, frames in people:
        place = np.searchsorted(frames, frame)
        yield from (
            person.keyframes[each]
            for each in frames[max(place - 1, 0) : place + 1]
            if abs(clock_s[each] - clock_s[frame]) < within_s
        )
