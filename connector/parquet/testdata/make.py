"""Writes this directory's files with pyarrow, so that the reader is tested on another implementation's output."""
import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

table = pa.table({
    "order_id": pa.array(["A1", "A2", "A3"]).dictionary_encode(),
    "Total Cents": pa.array([2500, None, -300], pa.int32()),
    "price": pa.array([Decimal("12.50"), Decimal("-0.01"), Decimal("3.00")], pa.decimal128(20, 2)),
    "placed_at": pa.array([dt.datetime(2026, 3, 2, 9, 0, 0, 250000), dt.datetime(1969, 12, 31, 23, 59, 59, 500000), dt.datetime(2026, 1, 1)], pa.timestamp("us")),
    "due": [dt.date(2026, 3, 4)] * 3,
    "count": [1.0, 2.0, 300.0],
    "big": pa.array([2**64 - 1, 0, 1], pa.uint64()),
    "nothing": pa.nulls(3),
    "tags": [["a", "b"], [], ["c"]],
    "buyer": [{"name": "Zoë", "age": 30}, {"name": "Jo", "age": 41}, {"name": "Cy", "age": 52}],
})
pq.write_table(table, "snappy.parquet", row_group_size=2, store_schema=False)
pq.write_table(table, "gzip-int96.parquet", compression="gzip", use_deprecated_int96_timestamps=True, store_schema=False)
pq.write_table(table, "zstd-v2.parquet", compression="zstd", data_page_version="2.0", store_schema=False)
pq.write_table(table, "brotli.parquet", compression="brotli", store_schema=False)
pq.write_table(pa.table({"text": [" " * (300 << 20)]}), "huge-page.bin", compression="brotli", write_statistics=False, store_schema=False)
