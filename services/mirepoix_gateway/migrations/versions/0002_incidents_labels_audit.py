"""Index incidents, and store false alarms and the audit trail."""

import sqlalchemy as sql
from alembic import op

from mirepoix.schemas import INT64, NAME
from mirepoix.v1.alert_pb2 import Alert

revision = "0002"
down_revision = "0001"

_LATEST = """
    SELECT incident_id, kitchen, sequence, cursor, cleared, message FROM alerts AS one
    WHERE sequence = (SELECT max(sequence) FROM alerts WHERE incident_id = one.incident_id)
"""


def upgrade() -> None:
    incidents = op.create_table(
        "incidents",
        sql.Column("id", NAME, primary_key=True),
        sql.Column("kitchen", NAME, nullable=False),
        sql.Column("sequence", INT64, nullable=False),
        sql.Column("cursor", sql.BigInteger, nullable=False),
        sql.Column("clear_time", sql.Double),
        sql.Column("inherited", sql.Boolean, nullable=False),
    )
    op.create_index("incidents_by_clear_time", "incidents", ["clear_time", "cursor"])
    connection = op.get_bind()
    for rows in connection.execute(sql.text(_LATEST)).partitions(1000):
        latest = [
            {
                "id": name,
                "kitchen": kitchen,
                "sequence": sequence,
                "cursor": cursor,
                "clear_time": Alert.FromString(message).event_time.seconds if cleared else None,
                "inherited": True,
            }
            for name, kitchen, sequence, cursor, cleared, message in rows
        ]
        connection.execute(incidents.insert(), latest)

    op.create_table(
        "false_alarms",
        sql.Column("cursor", INT64, primary_key=True),
        sql.Column("incident_id", NAME, nullable=False),
        sql.Column("sequence", INT64, nullable=False),
        sql.Column("kitchen", NAME, nullable=False),
        sql.Column("message", sql.LargeBinary, nullable=False),
        sql.UniqueConstraint("incident_id", "sequence", name="false_alarms_transition"),
        sqlite_autoincrement=True,
    )
    op.create_index("false_alarms_by_kitchen", "false_alarms", ["kitchen", "cursor"])

    op.create_table(
        "audit",
        sql.Column("cursor", INT64, primary_key=True),
        sql.Column("key", NAME, nullable=False),
        sql.Column("time", sql.Double, nullable=False),
        sql.Column("actor", sql.String, nullable=False),
        sql.Column("action", sql.String, nullable=False),
        sql.Column("kitchen", NAME, nullable=False),
        sql.Column("subject", sql.String, nullable=False),
        sql.Column("changes", sql.JSON, nullable=False),
        sql.Column("applied", sql.Boolean, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("audit_by_kitchen", "audit", ["kitchen", "cursor"])
    op.create_index("audit_by_key", "audit", ["key"])
    op.create_index("audit_by_time", "audit", ["time"])
