"""Every method of the API with its use case. A transport needs nothing else, so no rule is written twice."""

import re
from collections.abc import Callable, Iterator
from importlib import import_module
from pkgutil import iter_modules
from time import monotonic
from typing import Any, NamedTuple

from google.protobuf import message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from crucible import v1
from crucible.service import (
    arenas,
    audit,
    capture,
    completions,
    endpoints,
    evidence,
    failover,
    interlays,
    keys,
    members,
    organizations,
    preflight,
    rollback,
    runs,
    webhooks,
)
from crucible.service.plane import Call
from crucible.v1 import scope_pb2

USE_CASES = (
    *(arenas, audit, completions, endpoints, evidence, interlays, keys, members, organizations, preflight, rollback),
    *(capture, failover, runs, webhooks),
)
RECHECK_INTERVAL_S = 0.1


class Method(NamedTuple):
    descriptor: MethodDescriptor
    request_type: type[Message]
    scope: int
    use_case: Callable[[Call, Any], Any]

    def invoke(self, call: Call, request: Message | Iterator[Message]) -> Any:
        call.caller.require_scope(self.scope)
        return self.use_case(call, request)

    def stream(self, call: Call, request: Message) -> Iterator[Message]:
        """Ends as soon as the key would no longer be accepted."""
        checked_at = monotonic()
        for message in self.invoke(call, request):
            if monotonic() > checked_at + RECHECK_INTERVAL_S:
                call.again().caller.require_scope(self.scope)
                checked_at = monotonic()
            yield message


def _method(descriptor: MethodDescriptor) -> Method:
    """A use case is the function with the method's name in snake case."""
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", descriptor.name).lower()
    namesakes = {getattr(module, name) for module in USE_CASES if hasattr(module, name)}
    (use_case,) = (function for function in namesakes if function.__module__.startswith(f"{__package__}."))
    scope: int = descriptor.GetOptions().Extensions[scope_pb2.scope]  # type: ignore[index]
    return Method(descriptor, message_factory.GetMessageClass(descriptor.input_type), scope, use_case)


SERVICES = [
    service
    for module in iter_modules(v1.__path__)
    for service in import_module(f"{v1.__name__}.{module.name}").DESCRIPTOR.services_by_name.values()
]
METHODS = {method.name: _method(method) for service in SERVICES for method in service.methods}
