"""The web page and the API's reference."""

from fastapi import APIRouter

router = APIRouter(include_in_schema=False)
