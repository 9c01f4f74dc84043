"""How each database tells a cell's type and converts it.

A query is written without sight of the table, so it must compile for a column of any type, and ask for the type as it
runs.
"""

from typing import NamedTuple


class CellTemplates(NamedTuple):
    """Expressions on the cell {0}. A conversion gives NULL, or an error, for a cell that is not of its kind."""

    is_number: str  # or a truth value
    is_opaque: str  # a date, time or the like, which need not print as it was imported
    is_single: str | None  # a 32-bit float, where the database has them
    is_padded: str | None  # text of a fixed width, likewise
    text: str
    binary: str  # the collation that tells all texts apart
    spelled: str  # a number or truth value as text, without zeros at the end of a fraction
    number: str
    integer: str
    date: str  # microseconds since 1970
    nan: str | None  # a constant, where the database holds NaN
    translated: str  # the text {0}, with each of the characters {1} replaced by its fellow in {2}
    failure: str  # stops the query with the message {0}


def _without_closing_zeros(text: str) -> str:
    return f"CASE WHEN {text} LIKE '%.%' AND {text} NOT LIKE '%e%' THEN rtrim(rtrim({text}, '0'), '.') ELSE {text} END"


_SQLITE_DAY = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"

SQLITE = CellTemplates(
    is_number="typeof({0}) IN ('integer', 'real')",
    is_opaque="typeof({0}) = 'blob'",
    is_single=None,
    is_padded=None,
    text="CAST({0} AS TEXT) COLLATE BINARY",
    binary="BINARY",
    spelled="CAST(CAST({0} || '' AS NUMERIC) AS TEXT)",
    # Any column can hold text, which equals its own cast only if it spells a number. SQLite's reading of a decimal can
    # miss by a bit, but up to 15 digits and their power of ten are both exact, and so is their quotient's rounding.
    number="CASE WHEN typeof({0}) = 'text' AND length({0}) <= 16 AND CAST({0} AS NUMERIC) = {0}"
    " AND {0} GLOB '*.*[0-9]' AND {0} NOT LIKE '%e%'"
    " THEN replace({0}, '.', '') / CAST('1e' || (length({0}) - instr({0}, '.')) AS REAL)"
    " WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL)"
    " WHEN lower({0}) IN ('inf', '+inf', 'infinity') THEN 9e999"
    " WHEN lower({0}) IN ('-inf', '-infinity') THEN -9e999 END",
    integer="CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS NUMERIC) END",
    # Its date functions take an offset only as +02:00. They keep only milliseconds, so the fraction is read apart.
    date="(SELECT strftime('%s', substr(iso, 1, 19) || ltrim(substr(iso, 20), '.0123456789')) * 1000000"
    " + CASE WHEN substr(iso, 20, 1) = '.' THEN round(substr(iso, 20, 7) * 1000000) ELSE 0 END"
    " FROM (SELECT CASE WHEN {0} GLOB '*:*[-+][0-9][0-9]' THEN {0} || ':00'"
    " WHEN {0} GLOB '*:*[-+][0-9][0-9][0-9][0-9]' THEN substr({0}, 1, length({0}) - 2) || ':' || substr({0}, -2)"
    f" ELSE {{0}} END AS iso) WHERE iso GLOB '{_SQLITE_DAY}*')",
    nan=None,
    translated="CASE WHEN {0} GLOB '*[^ -~]*' THEN (WITH RECURSIVE dtbench_letters (done, rest) AS (SELECT '', {0}"
    " UNION ALL SELECT done || substr(substr(rest, 1, 1) || {2}, 1 + instr({1}, substr(rest, 1, 1)), 1),"
    " substr(rest, 2) FROM dtbench_letters WHERE rest <> '') SELECT done FROM dtbench_letters WHERE rest = '')"
    " ELSE {0} END",
    failure="json_extract('0', {0})",  # only triggers can raise an error, but a bad path is quoted in this one
)

DUCKDB = CellTemplates(
    is_number="typeof({0}) SIMILAR TO '.*INT|U?INTEGER|FLOAT|DOUBLE|BOOLEAN|DECIMAL.*[)]'",
    is_opaque="typeof({0}) SIMILAR TO 'DATE|TIME.*|INTERVAL|BLOB|JSON|(STRUCT|MAP).*|.*]'",
    is_single="typeof({0}) = 'FLOAT'",
    is_padded=None,
    text='CAST({0} AS TEXT) COLLATE "binary"',
    binary='"binary"',
    spelled=_without_closing_zeros("CAST({0} AS TEXT)"),
    # The direct conversion of a DECIMAL can miss by a bit.
    number="CASE WHEN typeof({0}) LIKE 'DECIMAL%' THEN TRY_CAST(CAST({0} AS TEXT) AS DOUBLE)"
    " ELSE TRY_CAST({0} AS DOUBLE) END",
    integer="TRY_CAST({0} AS HUGEINT)",
    date="CASE WHEN typeof({0}) SIMILAR TO 'DATE|TIMESTAMP.*' THEN epoch_us({0}) END",
    nan="CAST('nan' AS DOUBLE)",
    translated="CASE WHEN regexp_matches({0}, '[^ -~]') THEN translate({0}, {1}, {2}) ELSE {0} END",
    failure="error({0})",
)


def _has_type(names: str) -> str:
    """For PostgreSQL. COALESCE gives the type on which a domain is built."""
    return "pg_typeof(COALESCE({0}, NULL)) = ANY (CAST('{{" + names + "}}' AS regtype[]))"


POSTGRESQL = CellTemplates(
    is_number=_has_type("int2,int4,int8,numeric,float4,float8,bool"),
    is_opaque=_has_type("date,time,timetz,timestamp,timestamptz,interval,money,bytea,inet,json,jsonb"),
    is_single=_has_type("float4"),
    is_padded=_has_type("bpchar"),
    text='CAST({0} AS TEXT) COLLATE "C"',
    binary='"C"',
    spelled=_without_closing_zeros('CAST({0} AS TEXT) COLLATE "C"'),
    number="CAST({0} AS DOUBLE PRECISION)",
    integer="CAST(CAST({0} AS TEXT) AS NUMERIC)",  # a float's direct conversion keeps only 15 digits
    date="CASE WHEN " + _has_type("date,timestamp,timestamptz") + " THEN EXTRACT(EPOCH FROM {0}) * 1000000 END",
    nan="'NaN'",
    translated="CASE WHEN getdatabaseencoding() = 'UTF8' AND {0} ~ '[^ -~]' THEN translate({0}, {1}, {2}) ELSE {0} END",
    failure="CAST({0} AS NUMERIC)",  # the error quotes the text that is no number
)
