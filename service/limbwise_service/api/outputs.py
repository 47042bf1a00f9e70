"""What a job gives: its result, and that in other formats."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from fastapi.concurrency import run_in_threadpool

from limbwise import exports
from limbwise.inputs.documents import suggestion
from limbwise_service.api.errors import RETRY_SOON, documented
from limbwise_service.api.files import RequestedRange, content_disposition, file_response, unless_deleted
from limbwise_service.api.jobs import PREFIX
from limbwise_service.api.lookup import NOT_FOUND, SucceededRow, state_of
from limbwise_service.api.spec import RETRY_AFTER, header
from limbwise_service.api.state import CurrentService, RequestScope
from limbwise_service.api.waiting import PreferredWait
from limbwise_service.problems import ServiceError
from limbwise_service.schemas import PendingExport, ResultDocument
from limbwise_worker import submission
from limbwise_worker.logs import about_job
from limbwise_worker.specs import ExportSpec, FramesSpec, PersonSpec
from limbwise_worker.tables import JobRow, Status

router = APIRouter(prefix=PREFIX, tags=["results"])

_NO_RESULT = "The job has not succeeded."
_OUTSIDE = "The range lies outside the file."
_PART = "The part of the file that `Range` names."
_HEADERS = header(
    "Content-Disposition",
    "A name made of the camera's, the start of the job's id and the file's own.",
    'attachment; filename="walk_5f0c1e7a_markers.trc"',
) | header("ETag", "For `If-Range`.", '"5f0c1e7a-2048"')
_FILE = {"content": {export.media_type: {} for export in exports.EXPORTS.values()}, "headers": _HEADERS}
_ID_CHARACTERS_IN_NAME = 8
_VIEW_BYTES_IN_NAME = 160  # File systems take names of 255 bytes.
_NO_PERSON = "There is no such job, or that person was not fitted."

Person = Annotated[
    int | None,
    Query(ge=0, le=2**31, description="An `id` from the result's `people`: that person alone.", examples=[0]),
]
ViewName = Annotated[str, Query(description="The camera: its name, or its number from 0.", examples=["0"])]


@router.get(
    "/{id}/result",
    response_model=ResultDocument,
    responses={
        200: {"description": "The result.", "headers": _HEADERS},
        206: {"description": _PART, "content": {"application/json": {}}, "headers": _HEADERS},
        **documented(job_not_found=_NO_PERSON, result_not_ready=_NO_RESULT, range_not_satisfiable=_OUTSIDE),
    },
)
async def read_result(
    row: SucceededRow, service: CurrentService, scope: RequestScope, wanted: RequestedRange, person: Person = None
) -> Response:
    """The joint trajectories of a job that succeeded: the subject's, with everyone else's under `others`."""
    scope.enter_context(service.transfers.slot())
    with unless_deleted():
        if person is None:
            file, version = await run_in_threadpool(service.backend.storage.open, row.id, row.output), row.output
        else:
            spec = PersonSpec(row.output, person)
            file, version = await service.run_file_work(submission.data_export, service.backend, row.id, spec), spec.id
    scope.enter_context(file)
    disposition = content_disposition("inline", *_job_label(row, person=person), "result.json")
    return file_response(file, version, "application/json", disposition, wanted)


@router.get(
    "/{id}/frames",
    response_model=list[int | None],
    responses={
        200: {"description": "[frame]: null where the camera has no picture of that moment."},
        **documented(job_not_found=NOT_FOUND, result_not_ready=_NO_RESULT, invalid_export="There is no such view."),
    },
)
async def read_frames(row: SucceededRow, service: CurrentService, scope: RequestScope, view: ViewName = "") -> Response:
    """The played frame that each position in `time_s` shows. A pose names its `frame` by that number."""
    spec = FramesSpec(row.output, _view_number(row, view))
    scope.enter_context(service.transfers.slot())
    with unless_deleted():
        file = scope.enter_context(await service.run_file_work(submission.data_export, service.backend, row.id, spec))
    return Response(await run_in_threadpool(file.read), media_type="application/json")


@router.get(
    "/{id}/exports/{name}",
    response_class=Response,
    responses={
        200: {"description": "The file.", **_FILE},
        202: {
            "description": "A worker is making it. Ask again.",
            "model": PendingExport,
            "headers": RETRY_AFTER,
        },
        206: {"description": _PART, **_FILE},
        **documented(
            job_not_found="There is no such job or export, or that person was not fitted.",
            result_not_ready=_NO_RESULT,
            range_not_satisfiable=_OUTSIDE,
            invalid_export="The export does not apply to this job, or has no such view or frame.",
        ),
    },
)
async def read_export(
    row: SucceededRow,
    service: CurrentService,
    scope: RequestScope,
    wait: PreferredWait,
    wanted: RequestedRange,
    name: Annotated[str, Path(examples=["markers.trc"], json_schema_extra={"enum": [*exports.EXPORTS]})],
    view: ViewName = "",
    body: Annotated[bool, Query(description="Draw the fitted body on an overlay.", examples=[False])] = False,
    frame: Annotated[int, Query(description="The position in `time_s` that a picture shows.", examples=[0])] = 0,
    person: Person = None,
) -> Response:
    """The result in another format. Pictures and videos are made by a worker when first asked for; all are kept."""
    backend, spec = service.backend, _spec(row, name, view, body, frame, person)
    made: JobRow

    def read() -> PendingExport:
        nonlocal made
        made = submission.footage_export(backend, row, spec)
        if made.status == Status.FAILED:
            raise ServiceError(str(made.error_code), f"{name} could not be made. {made.error_detail}")
        return PendingExport(**state_of(made, backend.worker_registry.workers))

    with about_job(row.id), unless_deleted():
        if spec.needs_footage and person is not None:  # Someone who was not fitted is refused before work is queued.
            with service.transfers.slot():
                alone = PersonSpec(row.output, person)
                (await service.run_file_work(submission.data_export, backend, row.id, alone)).close()
        if spec.needs_footage and not (work := await wait.until_ended(spec.id, read)).ended:
            return Response(work.model_dump_json(), 202, RETRY_SOON | wait.headers, "application/json")
        scope.enter_context(service.transfers.slot())
        if spec.needs_footage:
            file, version = await run_in_threadpool(backend.storage.open, row.id, made.output), made.output
        else:
            file, version = await service.run_file_work(submission.data_export, backend, row.id, spec), spec.id
    scope.enter_context(file)
    details = [f"frame{frame}"] * bool(frame) + ["body"] * body
    kind = "inline" if spec.needs_footage else "attachment"
    disposition = content_disposition(kind, *_job_label(row, spec.view, person), *details, name)
    return file_response(file, version, exports.EXPORTS[name].media_type, disposition, wanted)


def _job_label(row: JobRow, view: int = 0, person: int | None = None) -> list[str]:
    """What tells one job's downloads from another's, even of the same video."""
    view_name = row.spec["views"][view].encode()[:_VIEW_BYTES_IN_NAME].decode(errors="ignore")
    return [view_name, row.id[:_ID_CHARACTERS_IN_NAME]] + [f"person{person}"] * (person is not None)


def _spec(row: JobRow, name: str, view: str, body: bool, frame: int, person: int | None) -> ExportSpec:
    if name not in exports.EXPORTS:
        raise ServiceError("not_found", f"There is no such export. {suggestion(name, exports.EXPORTS)}")
    number = _view_number(row, view)
    exports.check(name, len(row.spec["views"]), row.frames, view=number, body=body, frame=frame)
    return ExportSpec(name, number if exports.EXPORTS[name].needs_footage else 0, body, row.output, frame, person)


def _view_number(row: JobRow, view: str) -> int:
    views = row.spec["views"]
    # A number wins over a camera that is named like one, so that programs can rely on numbers.
    known = {name: number for number, name in enumerate(views)} | {str(number): number for number in range(len(views))}
    if view and view not in known:
        detail = f"view must be a number from 0 to {len(views) - 1}, or one of: {', '.join(views)}."
        raise ServiceError("invalid_export", detail)
    return known.get(view, 0)
