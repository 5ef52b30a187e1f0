"""Which states of a run and of a completion are still open."""

from crucible.v1 import completion_pb2, summary_pb2

ACTIVE_RUN_STATES = (summary_pb2.RUN_STATE_RUNNING, summary_pb2.RUN_STATE_PAUSED, summary_pb2.RUN_STATE_COMPLETING)
PENDING_COMPLETION_STATES = (
    completion_pb2.COMPLETION_STATE_STARTED,
    completion_pb2.COMPLETION_STATE_HOOK_STARTED,
    completion_pb2.COMPLETION_STATE_SWITCHED,
)


def run_state_word(state: int) -> str:
    return summary_pb2.RunState.Name(state).removeprefix("RUN_STATE_").lower()
