"""The bytes of binary files."""

import io

import xlsxwriter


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
