"""The routes that deploy toolboxes and describe dashboards."""

import asyncio

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from milepost.definitions.model import Dashboard, Parameter, Toolbox
from milepost.definitions.package import unpack
from milepost.definitions.reader import read_toolbox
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
        return services.deployer.apply(read_toolbox(files, services.limits, name), dry_run, allow_data_loss)

    done = await asyncio.to_thread(apply)
    if not dry_run:
        for listener in services.deploy_listeners:
            listener.set()
    return reply(done)


async def list_dashboards(request: Request) -> Response:
    dashboards = services_of(request).deployer.deployed.dashboards.values()
    return reply({"dashboards": [_heading(*each) | {"tiles": len(each[1].tiles)} for each in dashboards]})


async def show_dashboard(request: Request) -> Response:
    deployed = services_of(request).deployer.deployed
    toolbox, dashboard = deployed.dashboard(request.path_params["name"])
    parameters: dict[str, Parameter] = {}
    tiles = []
    for tile in dashboard.tiles:
        own = deployed.view(tile.view)[1].parameters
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
