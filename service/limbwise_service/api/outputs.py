"""What a job gives: its result, and that in other formats."""

from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Response
from fastapi.concurrency import run_in_threadpool

from limbwise import exports
from limbwise.inputs.documents import suggestion
from limbwise_service.api.errors import RETRY_SOON, documented
from limbwise_service.api.files import file_response, unless_deleted
from limbwise_service.api.jobs import PREFIX
from limbwise_service.api.lookup import NOT_FOUND, CallersPatience, SucceededRow, state_of
from limbwise_service.api.spec import RETRY_AFTER, header
from limbwise_service.api.state import CurrentService
from limbwise_service.problems import ServiceError
from limbwise_service.schemas import PendingExport, ResultDocument
from limbwise_worker import intake
from limbwise_worker.logs import about_job
from limbwise_worker.orders import ExportOrder
from limbwise_worker.tables import JobRow, Status

router = APIRouter(prefix=PREFIX, tags=["results"])

_NO_RESULT = "The job has not succeeded."
_FILE = {
    "content": {export.media_type: {} for export in exports.EXPORTS.values()},
    "headers": header("Content-Disposition", "The export's name.", 'attachment; filename="markers.trc"'),
}


@router.get(
    "/{id}/result",
    response_model=ResultDocument,
    response_description="The result.",
    responses=documented(job_not_found=NOT_FOUND, result_not_ready=_NO_RESULT),
)
def read_result(row: SucceededRow, service: CurrentService) -> Response:
    """The joint trajectories of a job that succeeded."""
    with unless_deleted():
        return file_response(service.backend.storage.open(row.id, row.output), "application/json")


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
        206: {"description": "The part of the file that `Range` names.", **_FILE},
        **documented(
            job_not_found="There is no such job or export.",
            result_not_ready=_NO_RESULT,
            range_not_satisfiable="The range lies outside the file.",
            invalid_export="The export does not apply to this job, or has no such view.",
        ),
    },
)
async def read_export(
    row: SucceededRow,
    service: CurrentService,
    patience: CallersPatience,
    name: Annotated[str, Path(examples=["markers.trc"], json_schema_extra={"enum": [*exports.EXPORTS]})],
    view: Annotated[str, Query(description="The camera to show: its name, or its number from 0.", examples=["0"])] = "",
    body: Annotated[bool, Query(description="Draw the fitted body on an overlay.", examples=[False])] = False,
    wanted: Annotated[str, Header(alias="Range", description="One range of bytes.", examples=["bytes=0-1023"])] = "",
) -> Response:
    """The result in another format. Pictures and videos are made by a worker when first asked for; all are kept."""
    backend, order = service.backend, _order(row, name, view, body)
    made: JobRow

    def look() -> PendingExport:
        nonlocal made
        made = intake.footage_export(backend, row, order)
        if made.status == Status.FAILED:
            raise ServiceError(str(made.error_code), f"{name} could not be made. {made.error_detail}")
        return PendingExport(**state_of(made, backend.roster.workers))

    with about_job(row.id), unless_deleted():
        if not order.needs_footage:
            file = await service.slowly(intake.data_export, backend, row.id, order)
        elif (work := await patience.watch(look)).ended:
            file = await run_in_threadpool(backend.storage.open, row.id, made.output)
        else:
            return Response(work.model_dump_json(), 202, RETRY_SOON | patience.headers, "application/json")
    disposition = {"Content-Disposition": f'{"inline" if order.needs_footage else "attachment"}; filename="{name}"'}
    return file_response(file, exports.EXPORTS[name].media_type, wanted, disposition)


def _order(row: JobRow, name: str, view: str, body: bool) -> ExportOrder:
    if name not in exports.EXPORTS:
        raise ServiceError("not_found", f"There is no such export. {suggestion(name, exports.EXPORTS)}")
    views = row.order["views"]
    # A number wins over a camera that is named like one, so that programs can rely on numbers.
    known = {name: number for number, name in enumerate(views)} | {str(number): number for number in range(len(views))}
    if view and view not in known:
        detail = f"view must be a number from 0 to {len(views) - 1}, or one of: {', '.join(views)}."
        raise ServiceError("invalid_export", detail)
    exports.check(name, len(views), view=known.get(view, 0), body=body)
    return ExportOrder(name, known.get(view, 0) if exports.EXPORTS[name].needs_footage else 0, body, row.output)
