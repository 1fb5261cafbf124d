"""The routes that deploy toolboxes and describe dashboards."""

import asyncio

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from milepost.definitions.model import Dashboard, Parameter, Toolbox
from milepost.definitions.package import unpack
from milepost.definitions.reader import read_toolbox
from milepost.server.callers import address_of, caller
from milepost.server.http import check_options, choice, read_bytes, reply, services_of, unpacked
from milepost.toolboxes.deployer import Deploy

_FLAGS = ("dry_run", "allow_data_loss")


async def deploy(request: Request) -> Response:
    check_options(request, (*_FLAGS, "file"))
    services, name = services_of(request), request.path_params["name"]
    dry_run, allow_data_loss = (choice(request, flag, "false", "true", "0", "1") in ("true", "1") for flag in _FLAGS)
    body = await read_bytes(request)

    def apply() -> Deploy:
        files = unpack(unpacked(request, body), request.query_params.get("file", f"{name}.yaml"), services.limits)
        source = read_toolbox(files, services.limits, name)
        return services.deployer.apply(source, caller(request), address_of(request), dry_run, allow_data_loss)

    done = await asyncio.to_thread(apply)
    services.announce_change()
    return reply(done)


async def list_dashboards(request: Request) -> Response:
    policy, user = services_of(request).deployer.policy, caller(request)
    listed = [
        _heading(*each) | {"tiles": len(policy.tiles(user, each[1]))} for each in policy.dashboards(user).values()
    ]
    return reply({"dashboards": listed})


async def show_dashboard(request: Request) -> Response:
    policy, user = services_of(request).deployer.policy, caller(request)
    toolbox, dashboard = policy.dashboard(user, request.path_params["name"])
    parameters: dict[str, Parameter] = {}
    tiles = []
    for tile in policy.tiles(user, dashboard):
        own = policy.deployed.view(tile.view)[1].parameters
        parameters |= {name: each for name, each in own.items() if name not in parameters or each.required}
        tiles.append(msgspec.structs.asdict(tile) | {"parameters": list(own)})
    described = {name: msgspec.structs.asdict(each) | {"type": str(each.type)} for name, each in parameters.items()}
    return reply(_heading(toolbox, dashboard) | {"timezone": toolbox.timezone, "parameters": described, "tiles": tiles})


def _heading(toolbox: Toolbox, dashboard: Dashboard) -> dict[str, object]:
    return {
        "name": dashboard.name,
        "title": dashboard.title,
        "description": dashboard.description,
        "toolbox": toolbox.name,
    }
