"""`--save`."""

import dataclasses

import thalweg as tw
from thalweg.assess.table_model import TableModel
from thalweg.cli.fitting.request import Request
from thalweg.cli.output import notify


def save_if_asked(request: Request, model: TableModel) -> None:
    """The file also records the units that the table's cells named, so that `predict` can refuse others."""
    if request.save is not None:
        units = request.table.units(filter(request.table.has, model.encoding.columns))
        tw.save(dataclasses.replace(model, units=units), request.save)
        notify(f"saved the model to {request.save}")
