"""Reading and writing resources in one transaction, which sees only its own organization."""

import base64
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Generic, Protocol, TypeVar
from uuid import uuid4

import sqlalchemy as sa

from crucible.model.errors import AlreadyExistsError, InvalidArgumentError, NotFoundError, ResourceExhaustedError
from crucible.store.control.schema import KINDS

DEFAULT_PAGE_SIZE = 100
MAX_PAGE_SIZE = 500
MAX_PAGE_BYTES = 3 << 20
MAX_NAMED = 10_000
"""Of each kind that has names, in one organization."""

M = TypeVar("M", bound=Any)


class Paged(Protocol):
    page_size: int
    page_token: str


@dataclass
class Record(Generic[M]):
    message: M
    organization_uuid: str
    notes: dict[str, Any] = field(default_factory=dict)
    """What the server keeps about a resource and never shows."""


class Transaction:
    def __init__(self, connection: sa.Connection, organization_uuid: str | None) -> None:
        self.connection = connection
        self.organization_uuid = organization_uuid

    def within(self, organization_uuid: str) -> "Transaction":
        return Transaction(self.connection, organization_uuid)

    def add(self, message: M, **notes: Any) -> Record[M]:
        """Gives it a uuid and a time of creation, unless it has them."""
        assert self.organization_uuid is not None
        kind = KINDS[type(message)]
        if "name" in kind.columns and self.count(type(message)) >= MAX_NAMED:
            raise ResourceExhaustedError(
                f"an organization has at most {MAX_NAMED:,} {kind.noun}s", "TOO_MANY_RESOURCES"
            )
        message.uuid = message.uuid or str(uuid4())
        if not message.HasField("created_at"):
            message.created_at = datetime.now(UTC)
        record = Record(message, self.organization_uuid, notes)
        self.require_free_name(message)
        self.connection.execute(kind.table.insert(), _row(record))
        return record

    def save(self, record: Record[Any]) -> None:
        table = KINDS[type(record.message)].table
        self.within(record.organization_uuid).require_free_name(record.message)
        self.connection.execute(table.update().where(table.c.uuid == record.message.uuid), _row(record))

    def delete(self, record: Record[Any]) -> None:
        table = KINDS[type(record.message)].table
        self.connection.execute(table.delete().where(table.c.uuid == record.message.uuid))

    def require_free_name(self, message: Any) -> None:
        kind = KINDS[type(message)]
        holder = "name" in kind.columns and self.first(type(message), name=message.name)
        if holder and holder.message.uuid != message.uuid:
            raise AlreadyExistsError(f"the {kind.noun} name {message.name!r} is taken", "NAME_TAKEN")

    def find(self, resource: type[M], reference: str) -> Record[M] | None:
        """By uuid, or else by name."""
        by_uuid = self.first(resource, uuid=reference.lower())
        return by_uuid or (self.first(resource, name=reference) if "name" in KINDS[resource].columns else None)

    def get(self, resource: type[M], reference: str) -> Record[M]:
        noun = KINDS[resource].noun
        if not reference:
            raise InvalidArgumentError(f"no {noun} is named in the request", f"{noun.upper()}_REQUIRED")
        if record := self.find(resource, reference):
            return record
        raise NotFoundError(f"there is no {noun} {reference[:80]!r}", f"{noun.upper()}_NOT_FOUND")

    def first(self, resource: type[M], **columns: Any) -> Record[M] | None:
        """The newest."""
        return next(iter(self.newest(resource, 1, **columns)), None)

    def newest(self, resource: type[M], limit: int | None = None, **columns: Any) -> list[Record[M]]:
        query = self._select(resource, columns).order_by(sa.desc("position")).limit(limit)
        return [_record(resource, row) for row in self.connection.execute(query)]

    def all(self, resource: type[M], **columns: Any) -> list[Record[M]]:
        """The oldest first."""
        return self.newest(resource, **columns)[::-1]

    def count(self, resource: type[Any], **columns: Any) -> int:
        query = sa.select(sa.func.count()).select_from(self._select(resource, columns).subquery())
        return self.connection.execute(query).scalar_one()

    def page(
        self, resource: type[M], request: Paged, *, newest_first: bool = False, **columns: Any
    ) -> tuple[list[Record[M]], str]:
        """One page, and the token of the next."""
        if not 0 <= request.page_size <= MAX_PAGE_SIZE:
            raise InvalidArgumentError(f"page_size is 1 to {MAX_PAGE_SIZE}, not {request.page_size}", "BAD_PAGE_SIZE")
        size, table = request.page_size or DEFAULT_PAGE_SIZE, KINDS[resource].table
        listing = f"{table.name} {self.organization_uuid} {sorted(columns.items())}"
        query = self._select(resource, columns).order_by(sa.desc("position") if newest_first else "position")
        if request.page_token:
            last = _position(request.page_token, listing)
            query = query.where(table.c.position < last if newest_first else table.c.position > last)
        records: list[Record[M]] = []
        page_bytes = 0
        with self.connection.execute(query.limit(size + 1)) as rows:
            for row in rows:
                page_bytes += len(row.message)
                if records and (len(records) == size or page_bytes > MAX_PAGE_BYTES):
                    return records, _token(last, listing)
                records.append(_record(resource, row))
                last = row.position
        return records, ""

    def _select(self, resource: type[Any], columns: dict[str, Any]) -> "sa.Select[Any]":
        """A column's value is text to equal, `...` for anything but null, or a `Prefix`."""
        table = KINDS[resource].table
        query = table.select()
        if self.organization_uuid is not None:
            query = query.where(table.c.organization_uuid == self.organization_uuid)
        for name, value in columns.items():
            if value is ...:
                query = query.where(table.c[name].is_not(None))
            elif isinstance(value, Prefix):
                query = query.where(table.c[name].startswith(str(value), autoescape=True))
            else:
                query = query.where(table.c[name] == value)
        return query


class Prefix(str):
    """Matches whatever starts with it."""


def _row(record: Record[Any]) -> dict[str, Any]:
    message = record.message
    return {
        "uuid": message.uuid,
        "organization_uuid": record.organization_uuid,
        "message": message.SerializeToString(),
        "notes": record.notes,
        **{name: derive(message) for name, derive in KINDS[type(message)].columns.items()},
    }


def _record(resource: type[M], row: "sa.Row[Any]") -> Record[M]:
    return Record(resource.FromString(row.message), row.organization_uuid, row.notes)


def _token(position: int, listing: str) -> str:
    place = position.to_bytes(5)
    return base64.b32encode(place + zlib.crc32(listing.encode() + place).to_bytes(5)).decode().lower()


def _position(token: str, listing: str) -> int:
    try:
        position = int.from_bytes(base64.b32decode(token.upper())[:5])
    except ValueError:
        position = 0
    if token != _token(position, listing):
        raise InvalidArgumentError("page_token is not from this list", "BAD_PAGE_TOKEN")
    return position
