"""The runtime inside the test's own process, with blocking clients on other threads."""

import socket
from collections import Counter
from contextlib import asynccontextmanager

import trio

from crucible.adapters.registry import parse_endpoint
from crucible.model.arena import SERVING_NAME, Arena, Contender
from crucible.model.endpoint import TcpAddress
from crucible.model.interlay import InterlaySpec
from crucible.runtime.cutover import Deadlines, cut_over
from crucible.runtime.proxy import open_proxy
from tests.support.sockets import LOOPBACK
from tests.support.waiting import DEADLINE_S, POLL_S

PATIENT = Deadlines(hold_s=DEADLINE_S)
HASTY = Deadlines(hold_s=0.2)

in_thread = trio.to_thread.run_sync


class Names(trio.abc.HostnameResolver):
    """Stands in for DNS, so that no real look-up is made."""

    def __init__(self):
        self._hosts = {}
        self._look_ups = Counter()

    def set(self, name, host):
        self._hosts[name] = host

    async def move(self, name, host):
        """Returns once the runtime has acted on the new answer, which it has when it asks again."""
        self.set(name, host)
        enough = self._look_ups[name] + 2
        await until(lambda: self._look_ups[name] >= enough)

    async def getaddrinfo(self, host, port, family=0, type=0, proto=0, flags=0):
        self._look_ups[host.decode()] += 1
        if not (found := self._hosts.get(host.decode())):
            raise socket.gaierror(socket.EAI_NONAME, "unknown name")
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (found, port))]

    async def getnameinfo(self, sockaddr, flags):
        raise NotImplementedError


async def until(condition):
    with trio.fail_after(DEADLINE_S):
        while not condition():
            await trio.sleep(POLL_S)


def spec_for(url, **settings):
    return InterlaySpec(
        listen=TcpAddress(LOOPBACK, 0), serving=parse_endpoint(SERVING_NAME, url, serves=True), **settings
    )


@asynccontextmanager
async def running(url, **settings):
    async with open_proxy(spec_for(url, **settings)) as interlay:
        interlay.start()
        yield interlay


def selected(url, name="rewrite", **options):
    return parse_endpoint(name, url, **options)


def mirroring(endpoint, *others, **settings):
    return Arena(contenders=tuple(Contender(each, mirror_writes=True) for each in (endpoint, *others)), **settings)


class Journal:
    """Notes its steps, and awaits the function that it was given for each, if any."""

    def __init__(self, **actions):
        self.steps = []
        self._actions = actions

    async def _take(self, step):
        self.steps.append(step)
        if step in self._actions:
            await self._actions[step]()

    async def confirm(self, replicated):
        self.replicated = replicated
        await self._take("confirm")

    async def before_hook(self):
        await self._take("before_hook")

    async def commit(self):
        await self._take("commit")

    async def after_switch(self):
        await self._take("after_switch")


async def switch(interlay, endpoint, journal=None, *, run=None, hook=None, deadlines=PATIENT):
    """`endpoint` may be a URL."""
    endpoint = selected(endpoint, SERVING_NAME) if isinstance(endpoint, str) else endpoint
    return await cut_over(interlay, endpoint, journal or Journal(), run=run, hook=hook, deadlines=deadlines)


async def until_held(interlay):
    await until(lambda: all(loop.is_holding for loop in interlay.loops))
