"""/v1/access"""

from fastapi import APIRouter, Request

from cutset.api.access import Rights

router = APIRouter(tags=["access"])


@router.get("/access")
async def get_access(request: Request) -> Rights:
    """Say whether the token may change anything, so that a program need not try."""
    return Rights(access=request.state.access)
