"""What `id` and `exclude` mean on a plate."""

from msgspec import structs

from ...config.schema import Config
from ...errors import ReportError
from ..table import DataTable
from .wells import WELL, position_of, well_name


def with_wells_as_ids(config: Config, table: DataTable) -> Config:
    """On a plate `id` is the well, unless the config names another column."""
    for index, exclusion in enumerate(config.exclude):
        if table.plate and exclusion.line:
            message = "On a plate, one line holds many wells. Name the well instead, as in {id: B3}."
            raise ReportError(message, ("exclude", index))
        if exclusion.id and not (config.id or table.plate):
            raise ReportError('To exclude by id, name the column of ids with "id:".', ("exclude", index))
    if not (table.plate and names_wells(config)):
        return config
    exclude = [
        structs.replace(each, id=well_name(position)) if (position := position_of(each.id)) else each
        for each in config.exclude
    ]
    return structs.replace(config, id=WELL, exclude=exclude)


def names_wells(config: Config) -> bool:
    return config.id.casefold() in ("", WELL.casefold())
