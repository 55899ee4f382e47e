"""How sockets read the database."""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from django.db import Error as DatabaseError
from django.db import connection

Result = TypeVar("Result")
_GATHER_SECONDS = 0.002
# Threads that keep their database connections, however many sockets there are.
_readers = ThreadPoolExecutor(4, "socket reader")
_gathering: dict[Hashable, asyncio.Task[Any]] = {}


async def read(query: Callable[[], Result]) -> Result:
    def attempt() -> Result:
        try:
            return query()
        except DatabaseError:
            connection.close()
            raise

    return await asyncio.get_running_loop().run_in_executor(_readers, attempt)


async def read_together(query: Callable[..., Result], *arguments: Hashable) -> Result:
    """The sockets that one piece of news wakes share a query. None joins a query that has begun."""
    key = (query, arguments)

    async def gather_then_read() -> Result:
        await asyncio.sleep(_GATHER_SECONDS)
        del _gathering[key]
        return await read(partial(query, *arguments))

    if key not in _gathering:
        _gathering[key] = asyncio.create_task(gather_then_read())
    result: Result = await asyncio.shield(_gathering[key])
    return result
