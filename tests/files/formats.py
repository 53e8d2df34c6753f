"""The bytes of binary files, and what the reader makes of a source."""

import io

import numpy as np
import pytest
import xlsxwriter

from seqtide.files import read
from seqtide.settings import Fields
from seqtide.units import moment


def parquet(frame):
    frame.write_parquet(data := io.BytesIO())
    return data.getvalue()


def xlsx(*sheets):
    options = {"default_date_format": "yyyy-mm-dd hh:mm", "remove_timezone": True}
    with xlsxwriter.Workbook(data := io.BytesIO(), options) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return data.getvalue()


def triples(source, notices=None, **settings):
    events = read(source, Fields(**settings), pytest.fail if notices is None else notices.append)
    assert events.size.min() > 0
    owners = np.repeat(np.arange(len(events)), events.size)
    return [
        (events.customer_names[events.customer[row]], moment(int(events.time[row])), events.item_names[item])
        for row, item in zip(owners, events.item, strict=True)
    ]
