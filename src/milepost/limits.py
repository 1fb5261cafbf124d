"""Every limit on size, nesting and rate. Each is a setting: `MILEPOST_` and its name in capitals."""

import os
from dataclasses import dataclass, fields

from milepost.errors import Invalid

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


@dataclass(frozen=True)
class Limits:
    max_body_bytes: int = 64 * MIB
    max_decompressed_bytes: int = 256 * MIB
    max_json_bytes: int = 4 * MIB
    max_fields: int = 2_000
    max_value_bytes: int = MIB
    max_key_bytes: int = 4 * KIB
    max_nesting: int = 64
    max_yaml_bytes: int = 2 * MIB
    max_yaml_nodes: int = 500_000
    max_zip_entries: int = 10_000
    max_zip_bytes: int = 256 * MIB
    max_workbook_cells: int = 20_000_000
    max_sql_bytes: int = 256 * KIB
    max_sql_depth: int = 100
    max_query_seconds: int = 30
    max_query_bytes: int = 2 * GIB
    max_query_rows: int = 1_000_000
    max_view_bytes: int = 4 * GIB
    max_step_rows: int = 2_000_000
    max_step_seconds: int = 2
    max_connection_viewsets: int = 256
    max_viewsets: int = 10_000
    max_page_rows: int = 100_000
    max_socket_backlog_bytes: int = 16 * MIB
    max_view_backlog_bytes: int = 256 * MIB
    max_waiting_write_bytes: int = 256 * MIB
    max_rejects: int = 1_000_000
    max_user_sessions: int = 1_000
    max_user_wrong_passwords: int = 5
    max_address_wrong_passwords: int = 30
    wrong_password_seconds: int = 300
    min_free_memory_bytes: int = 128 * MIB
    idempotency_key_days: int = 7
    checkpoint_log_bytes: int = 64 * MIB

    @classmethod
    def from_environment(cls) -> "Limits":
        chosen = {}
        for field in fields(cls):
            text = os.environ.get(_variable(field.name))
            if text is None:
                continue
            if not text.isdecimal():
                raise Invalid(
                    f'{_variable(field.name)} is "{text}". Set it to a whole number, such as {field.default}.'
                )
            chosen[field.name] = int(text)
        return cls(**chosen)

    def oldest_receipt(self, now: int) -> int:
        """The time, in microseconds, before which an idempotency key is forgotten."""
        return now - self.idempotency_key_days * 86_400_000_000

    def describe(self, name: str) -> str:
        """The words that an error uses for a limit, such as `the limit of 64 (MILEPOST_MAX_NESTING)`."""
        return f"the limit of {getattr(self, name):,} ({_variable(name)})"


def _variable(name: str) -> str:
    return f"MILEPOST_{name.upper()}"
