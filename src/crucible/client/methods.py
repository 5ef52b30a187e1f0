# Generated from proto/ by scripts/generate-protos. Do not edit.
"""One method for each RPC, and for each list an `iter_` method that walks all its pages."""

from collections.abc import Generator, Iterable, Iterator
from datetime import datetime

from google.protobuf import empty_pb2, field_mask_pb2, timestamp_pb2

from crucible.client.calls import Calls
from crucible.v1 import (
    arena_pb2,
    audit_pb2,
    capture_pb2,
    comparison_pb2,
    completion_pb2,
    endpoint_pb2,
    evidence_pb2,
    interlay_pb2,
    key_pb2,
    organization_pb2,
    run_pb2,
    summary_pb2,
    webhook_pb2,
)


class Methods(Calls):
    def create_arena(self, *, arena: arena_pb2.Arena | None = None, timeout_s: float | None = None) -> arena_pb2.Arena:

        return self._unary("CreateArena", lambda: arena_pb2.CreateArenaRequest(arena=arena), arena_pb2.Arena, timeout_s)

    def get_arena(self, *, arena_uuid: str | None = None, timeout_s: float | None = None) -> arena_pb2.Arena:

        return self._unary(
            "GetArena", lambda: arena_pb2.GetArenaRequest(arena_uuid=arena_uuid), arena_pb2.Arena, timeout_s
        )

    def list_arenas(
        self, *, page_size: int | None = None, page_token: str | None = None, timeout_s: float | None = None
    ) -> arena_pb2.ListArenasResponse:

        return self._unary(
            "ListArenas",
            lambda: arena_pb2.ListArenasRequest(page_size=page_size, page_token=page_token),
            arena_pb2.ListArenasResponse,
            timeout_s,
        )

    def iter_arenas(
        self, *, page_size: int | None = None, page_token: str | None = None, timeout_s: float | None = None
    ) -> Iterator[arena_pb2.Arena]:
        while True:
            page = self.list_arenas(page_size=page_size, page_token=page_token, timeout_s=timeout_s)
            yield from page.arenas
            if not (page_token := page.next_page_token):
                return

    def update_arena(
        self,
        *,
        arena: arena_pb2.Arena | None = None,
        update_mask: field_mask_pb2.FieldMask | None = None,
        timeout_s: float | None = None,
    ) -> arena_pb2.Arena:
        """Runs that have started keep their snapshot."""
        return self._unary(
            "UpdateArena",
            lambda: arena_pb2.UpdateArenaRequest(arena=arena, update_mask=update_mask),
            arena_pb2.Arena,
            timeout_s,
        )

    def delete_arena(self, *, arena_uuid: str | None = None, timeout_s: float | None = None) -> empty_pb2.Empty:
        """Refused while it has an active run."""
        return self._unary(
            "DeleteArena", lambda: arena_pb2.DeleteArenaRequest(arena_uuid=arena_uuid), empty_pb2.Empty, timeout_s
        )

    def list_audit_events(
        self,
        *,
        page_size: int | None = None,
        page_token: str | None = None,
        resource_uuid: str | None = None,
        timeout_s: float | None = None,
    ) -> audit_pb2.ListAuditEventsResponse:
        """The newest first.
        `resource_uuid`: Only changes to this resource. A uuid, not a name."""
        return self._unary(
            "ListAuditEvents",
            lambda: audit_pb2.ListAuditEventsRequest(
                page_size=page_size, page_token=page_token, resource_uuid=resource_uuid
            ),
            audit_pb2.ListAuditEventsResponse,
            timeout_s,
        )

    def iter_audit_events(
        self,
        *,
        page_size: int | None = None,
        page_token: str | None = None,
        resource_uuid: str | None = None,
        timeout_s: float | None = None,
    ) -> Iterator[audit_pb2.AuditEvent]:
        while True:
            page = self.list_audit_events(
                page_size=page_size, page_token=page_token, resource_uuid=resource_uuid, timeout_s=timeout_s
            )
            yield from page.audit_events
            if not (page_token := page.next_page_token):
                return

    def capture(
        self, requests: Iterable[capture_pb2.CaptureRequest], *, timeout_s: float | None = None
    ) -> capture_pb2.CaptureResponse:
        """Offers batches of traffic to an embedded interlay, which samples and compares them as its run says. It
        needs READ and WRITE permission on the serving endpoint and the run's contenders. A batch past the
        organization's rate quota is counted as dropped, and ends the call with RESOURCE_EXHAUSTED. An error's
        metadata says how many exchanges had been `received`.
        `interlay_uuid`: Needed in the first batch, and the same in any other.
        `exchanges`: Up to 10,000.
        `dropped`: Requests that the gateway served and could not send, since the last batch. They count as
        gaps."""
        return self._upload("Capture", capture_pb2.CaptureRequest, requests, capture_pb2.CaptureResponse, timeout_s)

    def preflight_run(
        self,
        *,
        run_uuid: str | None = None,
        selected_endpoint_uuid: str | None = None,
        expected_interlay_revision: int | None = None,
        timeout_s: float | None = None,
    ) -> completion_pb2.Preflight:
        """What CompleteRun would check. It changes nothing.
        `selected_endpoint_uuid`: Also takes the name that the run gives it. Selecting `serving` ends the run
        without a switch.
        `expected_interlay_revision`: Checked unless 0."""
        return self._unary(
            "PreflightRun",
            lambda: completion_pb2.PreflightRunRequest(
                run_uuid=run_uuid,
                selected_endpoint_uuid=selected_endpoint_uuid,
                expected_interlay_revision=expected_interlay_revision,
            ),
            completion_pb2.Preflight,
            timeout_s,
        )

    def complete_run(
        self,
        *,
        run_uuid: str | None = None,
        selected_endpoint_uuid: str | None = None,
        expected_interlay_revision: int | None = None,
        acknowledge_warnings: bool | None = None,
        data_readiness_evidence_ref: str | None = None,
        override_verdict_reason: str | None = None,
        reverse: completion_pb2.Reverse | str | None = None,
        hold_timeout_s: float | None = None,
        timeout_s: float | None = None,
    ) -> completion_pb2.Completion:
        """Ends a run by selecting the endpoint that serves from then on. Repeating it changes nothing.
        `expected_interlay_revision`: Required.
        `acknowledge_warnings`: Required, since every preflight warns that copied writes may have been lost.
        `data_readiness_evidence_ref`: Where the data was shown to be ready, such as a change ticket: 1 to 512
        printable characters.
        `override_verdict_reason`: Recorded and audited.
        `hold_timeout_s`: How long clients may be held before the switch is given up: up to 60, and 5 by
        default. A hook's time is extra."""
        return self._unary(
            "CompleteRun",
            lambda: completion_pb2.CompleteRunRequest(
                run_uuid=run_uuid,
                selected_endpoint_uuid=selected_endpoint_uuid,
                expected_interlay_revision=expected_interlay_revision,
                acknowledge_warnings=acknowledge_warnings,
                data_readiness_evidence_ref=data_readiness_evidence_ref,
                override_verdict_reason=override_verdict_reason,
                reverse=reverse,
                hold_timeout_s=hold_timeout_s,
            ),
            completion_pb2.Completion,
            timeout_s,
        )

    def roll_back_run(
        self,
        *,
        run_uuid: str | None = None,
        expected_interlay_revision: int | None = None,
        acknowledge_stranded_writes: bool | None = None,
        validate_only: bool | None = None,
        hold_timeout_s: float | None = None,
        timeout_s: float | None = None,
    ) -> completion_pb2.Completion:
        """Returns to the endpoint that served before the run's completion, and ends any run that is active.
        `run_uuid`: Empty means the only run that can be rolled back.
        `expected_interlay_revision`: Checked unless 0.
        `acknowledge_stranded_writes`: Without it, a rollback that would strand or reorder any write is refused,
        with the count.
        `validate_only`: Check and count, and change nothing."""
        return self._unary(
            "RollBackRun",
            lambda: completion_pb2.RollBackRunRequest(
                run_uuid=run_uuid,
                expected_interlay_revision=expected_interlay_revision,
                acknowledge_stranded_writes=acknowledge_stranded_writes,
                validate_only=validate_only,
                hold_timeout_s=hold_timeout_s,
            ),
            completion_pb2.Completion,
            timeout_s,
        )

    def force_failover(
        self,
        *,
        interlay_uuid: str | None = None,
        selected_endpoint_uuid: str | None = None,
        expected_interlay_revision: int | None = None,
        reason: str | None = None,
        timeout_s: float | None = None,
    ) -> completion_pb2.Completion:
        """For an emergency: switches without waiting for the old endpoint or asking for evidence, and ends any
        active run.
        `expected_interlay_revision`: Checked unless 0.
        `reason`: Required, and audited."""
        return self._unary(
            "ForceFailover",
            lambda: completion_pb2.ForceFailoverRequest(
                interlay_uuid=interlay_uuid,
                selected_endpoint_uuid=selected_endpoint_uuid,
                expected_interlay_revision=expected_interlay_revision,
                reason=reason,
            ),
            completion_pb2.Completion,
            timeout_s,
        )

    def list_completions(
        self,
        *,
        page_size: int | None = None,
        page_token: str | None = None,
        interlay_uuid: str | None = None,
        timeout_s: float | None = None,
    ) -> completion_pb2.ListCompletionsResponse:
        """The newest first."""
        return self._unary(
            "ListCompletions",
            lambda: completion_pb2.ListCompletionsRequest(
                page_size=page_size, page_token=page_token, interlay_uuid=interlay_uuid
            ),
            completion_pb2.ListCompletionsResponse,
            timeout_s,
        )

    def iter_completions(
        self,
        *,
        page_size: int | None = None,
        page_token: str | None = None,
        interlay_uuid: str | None = None,
        timeout_s: float | None = None,
    ) -> Iterator[completion_pb2.Completion]:
        while True:
            page = self.list_completions(
                page_size=page_size, page_token=page_token, interlay_uuid=interlay_uuid, timeout_s=timeout_s
            )
            yield from page.completions
            if not (page_token := page.next_page_token):
                return

    def create_endpoint(
        self, *, endpoint: endpoint_pb2.Endpoint | None = None, timeout_s: float | None = None
    ) -> endpoint_pb2.Endpoint:

        return self._unary(
            "CreateEndpoint",
            lambda: endpoint_pb2.CreateEndpointRequest(endpoint=endpoint),
            endpoint_pb2.Endpoint,
            timeout_s,
        )

    def get_endpoint(
        self, *, endpoint_uuid: str | None = None, timeout_s: float | None = None
    ) -> endpoint_pb2.Endpoint:

        return self._unary(
            "GetEndpoint",
            lambda: endpoint_pb2.GetEndpointRequest(endpoint_uuid=endpoint_uuid),
            endpoint_pb2.Endpoint,
            timeout_s,
        )

    def list_endpoints(
        self, *, page_size: int | None = None, page_token: str | None = None, timeout_s: float | None = None
    ) -> endpoint_pb2.ListEndpointsResponse:

        return self._unary(
            "ListEndpoints",
            lambda: endpoint_pb2.ListEndpointsRequest(page_size=page_size, page_token=page_token),
            endpoint_pb2.ListEndpointsResponse,
            timeout_s,
        )

    def iter_endpoints(
        self, *, page_size: int | None = None, page_token: str | None = None, timeout_s: float | None = None
    ) -> Iterator[endpoint_pb2.Endpoint]:
        while True:
            page = self.list_endpoints(page_size=page_size, page_token=page_token, timeout_s=timeout_s)
            yield from page.endpoints
            if not (page_token := page.next_page_token):
                return

    def update_endpoint(
        self,
        *,
        endpoint: endpoint_pb2.Endpoint | None = None,
        update_mask: field_mask_pb2.FieldMask | None = None,
        timeout_s: float | None = None,
    ) -> endpoint_pb2.Endpoint:
        """While it serves or is in an active run, only its name and password can change. Runs that start later use
        them."""
        return self._unary(
            "UpdateEndpoint",
            lambda: endpoint_pb2.UpdateEndpointRequest(endpoint=endpoint, update_mask=update_mask),
            endpoint_pb2.Endpoint,
            timeout_s,
        )

    def delete_endpoint(self, *, endpoint_uuid: str | None = None, timeout_s: float | None = None) -> empty_pb2.Empty:
        """Refused while an interlay or an arena refers to it."""
        return self._unary(
            "DeleteEndpoint",
            lambda: endpoint_pb2.DeleteEndpointRequest(endpoint_uuid=endpoint_uuid),
            empty_pb2.Empty,
            timeout_s,
        )

    def check_endpoint(
        self, *, endpoint_uuid: str | None = None, timeout_s: float | None = None
    ) -> endpoint_pb2.CheckEndpointResponse:
        """Connects from the server. Needs READ permission on the endpoint."""
        return self._unary(
            "CheckEndpoint",
            lambda: endpoint_pb2.CheckEndpointRequest(endpoint_uuid=endpoint_uuid),
            endpoint_pb2.CheckEndpointResponse,
            timeout_s,
        )

    def get_summary(self, *, run_uuid: str | None = None, timeout_s: float | None = None) -> summary_pb2.Summary:

        return self._unary(
            "GetSummary", lambda: evidence_pb2.GetSummaryRequest(run_uuid=run_uuid), summary_pb2.Summary, timeout_s
        )

    def get_timeseries(
        self,
        *,
        run_uuid: str | None = None,
        step_s: int | None = None,
        start: timestamp_pb2.Timestamp | datetime | None = None,
        end: timestamp_pb2.Timestamp | datetime | None = None,
        operation: str | None = None,
        timeout_s: float | None = None,
    ) -> evidence_pb2.Timeseries:
        """`step_s`: The width of a point. By default, what gives at most 300.
        `operation`: Only this operation: its name, or `#` and its fingerprint."""
        return self._unary(
            "GetTimeseries",
            lambda: evidence_pb2.GetTimeseriesRequest(
                run_uuid=run_uuid, step_s=step_s, start=start, end=end, operation=operation
            ),
            evidence_pb2.Timeseries,
            timeout_s,
        )

    def list_comparisons(
        self,
        *,
        run_uuid: str | None = None,
        limit: int | None = None,
        before: str | None = None,
        outcome: str | None = None,
        contender: str | None = None,
        operation: str | None = None,
        trace_id: str | None = None,
        timeout_s: float | None = None,
    ) -> evidence_pb2.ListComparisonsResponse:
        """The request list, the newest first.
        `limit`: 1 to 500, and 50 by default.
        `before`: A comparison id of the same run.
        `outcome`: A result (`mismatched`), an outcome (`timeout`) or a consensus (`no_consensus`).
        `contender`: A contender's name: `outcome` is then asked of it alone.
        `operation`: An operation's name, or `#` and its fingerprint.
        `trace_id`: 32 hex digits, or a W3C traceparent."""
        return self._unary(
            "ListComparisons",
            lambda: evidence_pb2.ListComparisonsRequest(
                run_uuid=run_uuid,
                limit=limit,
                before=before,
                outcome=outcome,
                contender=contender,
                operation=operation,
                trace_id=trace_id,
            ),
            evidence_pb2.ListComparisonsResponse,
            timeout_s,
        )

    def iter_comparisons(
        self,
        *,
        run_uuid: str | None = None,
        limit: int | None = None,
        before: str | None = None,
        outcome: str | None = None,
        contender: str | None = None,
        operation: str | None = None,
        trace_id: str | None = None,
        timeout_s: float | None = None,
    ) -> Iterator[comparison_pb2.Comparison]:
        while True:
            page = self.list_comparisons(
                run_uuid=run_uuid,
                limit=limit,
                before=before,
                outcome=outcome,
                contender=contender,
                operation=operation,
                trace_id=trace_id,
                timeout_s=timeout_s,
            )
            yield from page.comparisons
            if not (before := page.next_before):
                return

    def get_comparison(
        self, *, run_uuid: str | None = None, comparison_id: str | None = None, timeout_s: float | None = None
    ) -> comparison_pb2.Comparison:

        return self._unary(
            "GetComparison",
            lambda: evidence_pb2.GetComparisonRequest(run_uuid=run_uuid, comparison_id=comparison_id),
            comparison_pb2.Comparison,
            timeout_s,
        )

    def list_gaps(
        self,
        *,
        run_uuid: str | None = None,
        page_size: int | None = None,
        page_token: str | None = None,
        timeout_s: float | None = None,
    ) -> evidence_pb2.ListGapsResponse:
        """The newest first."""
        return self._unary(
            "ListGaps",
            lambda: evidence_pb2.ListGapsRequest(run_uuid=run_uuid, page_size=page_size, page_token=page_token),
            evidence_pb2.ListGapsResponse,
            timeout_s,
        )

    def iter_gaps(
        self,
        *,
        run_uuid: str | None = None,
        page_size: int | None = None,
        page_token: str | None = None,
        timeout_s: float | None = None,
    ) -> Iterator[evidence_pb2.GapWindow]:
        while True:
            page = self.list_gaps(run_uuid=run_uuid, page_size=page_size, page_token=page_token, timeout_s=timeout_s)
            yield from page.gaps
            if not (page_token := page.next_page_token):
                return

    def list_operations(
        self,
        *,
        run_uuid: str | None = None,
        page_size: int | None = None,
        page_token: str | None = None,
        timeout_s: float | None = None,
    ) -> evidence_pb2.ListOperationsResponse:
        """The busiest first."""
        return self._unary(
            "ListOperations",
            lambda: evidence_pb2.ListOperationsRequest(run_uuid=run_uuid, page_size=page_size, page_token=page_token),
            evidence_pb2.ListOperationsResponse,
            timeout_s,
        )

    def iter_operations(
        self,
        *,
        run_uuid: str | None = None,
        page_size: int | None = None,
        page_token: str | None = None,
        timeout_s: float | None = None,
    ) -> Iterator[summary_pb2.OperationSummary]:
        while True:
            page = self.list_operations(
                run_uuid=run_uuid, page_size=page_size, page_token=page_token, timeout_s=timeout_s
            )
            yield from page.operations
            if not (page_token := page.next_page_token):
                return

    def export_evidence(
        self,
        *,
        run_uuid: str | None = None,
        table: evidence_pb2.EvidenceTable | str | None = None,
        timeout_s: float | None = None,
    ) -> Generator[evidence_pb2.ExportEvidenceResponse, None, None]:

        return self._stream(
            "ExportEvidence",
            lambda: evidence_pb2.ExportEvidenceRequest(run_uuid=run_uuid, table=table),
            evidence_pb2.ExportEvidenceResponse,
            timeout_s,
        )

    def export_histograms(
        self, *, run_uuid: str | None = None, step_s: int | None = None, timeout_s: float | None = None
    ) -> Generator[evidence_pb2.ExportHistogramsResponse, None, None]:
        """`step_s`: As for a timeseries."""
        return self._stream(
            "ExportHistograms",
            lambda: evidence_pb2.ExportHistogramsRequest(run_uuid=run_uuid, step_s=step_s),
            evidence_pb2.ExportHistogramsResponse,
            timeout_s,
        )

    def pin_names(
        self, *, run_uuid: str | None = None, names: Iterable[str] | None = None, timeout_s: float | None = None
    ) -> evidence_pb2.PinNamesResponse:
        """Lets the names of operations and paths be stored, which otherwise are only fingerprints on disk."""
        return self._unary(
            "PinNames",
            lambda: evidence_pb2.PinNamesRequest(run_uuid=run_uuid, names=names),
            evidence_pb2.PinNamesResponse,
            timeout_s,
        )

    def create_interlay(
        self, *, interlay: interlay_pb2.Interlay | None = None, timeout_s: float | None = None
    ) -> interlay_pb2.Interlay:
        """Starts listening."""
        return self._unary(
            "CreateInterlay",
            lambda: interlay_pb2.CreateInterlayRequest(interlay=interlay),
            interlay_pb2.Interlay,
            timeout_s,
        )

    def get_interlay(
        self, *, interlay_uuid: str | None = None, timeout_s: float | None = None
    ) -> interlay_pb2.Interlay:

        return self._unary(
            "GetInterlay",
            lambda: interlay_pb2.GetInterlayRequest(interlay_uuid=interlay_uuid),
            interlay_pb2.Interlay,
            timeout_s,
        )

    def list_interlays(
        self, *, page_size: int | None = None, page_token: str | None = None, timeout_s: float | None = None
    ) -> interlay_pb2.ListInterlaysResponse:

        return self._unary(
            "ListInterlays",
            lambda: interlay_pb2.ListInterlaysRequest(page_size=page_size, page_token=page_token),
            interlay_pb2.ListInterlaysResponse,
            timeout_s,
        )

    def iter_interlays(
        self, *, page_size: int | None = None, page_token: str | None = None, timeout_s: float | None = None
    ) -> Iterator[interlay_pb2.Interlay]:
        while True:
            page = self.list_interlays(page_size=page_size, page_token=page_token, timeout_s=timeout_s)
            yield from page.interlays
            if not (page_token := page.next_page_token):
                return

    def update_interlay(
        self,
        *,
        interlay: interlay_pb2.Interlay | None = None,
        update_mask: field_mask_pb2.FieldMask | None = None,
        timeout_s: float | None = None,
    ) -> interlay_pb2.Interlay:
        """Drops no client. `listen` and `threads` cannot change, nor the endpoint or the routes while a run is
        active."""
        return self._unary(
            "UpdateInterlay",
            lambda: interlay_pb2.UpdateInterlayRequest(interlay=interlay, update_mask=update_mask),
            interlay_pb2.Interlay,
            timeout_s,
        )

    def delete_interlay(self, *, interlay_uuid: str | None = None, timeout_s: float | None = None) -> empty_pb2.Empty:
        """Drains its clients, and deletes its arenas. Refused while a run is active."""
        return self._unary(
            "DeleteInterlay",
            lambda: interlay_pb2.DeleteInterlayRequest(interlay_uuid=interlay_uuid),
            empty_pb2.Empty,
            timeout_s,
        )

    def create_key(self, *, key: key_pb2.Key | None = None, timeout_s: float | None = None) -> key_pb2.Key:

        return self._unary("CreateKey", lambda: key_pb2.CreateKeyRequest(key=key), key_pb2.Key, timeout_s)

    def list_keys(
        self, *, page_size: int | None = None, page_token: str | None = None, timeout_s: float | None = None
    ) -> key_pb2.ListKeysResponse:

        return self._unary(
            "ListKeys",
            lambda: key_pb2.ListKeysRequest(page_size=page_size, page_token=page_token),
            key_pb2.ListKeysResponse,
            timeout_s,
        )

    def iter_keys(
        self, *, page_size: int | None = None, page_token: str | None = None, timeout_s: float | None = None
    ) -> Iterator[key_pb2.Key]:
        while True:
            page = self.list_keys(page_size=page_size, page_token=page_token, timeout_s=timeout_s)
            yield from page.keys
            if not (page_token := page.next_page_token):
                return

    def revoke_key(self, *, key_uuid: str | None = None, timeout_s: float | None = None) -> key_pb2.Key:
        """Takes effect at once, on open streams too."""
        return self._unary("RevokeKey", lambda: key_pb2.RevokeKeyRequest(key_uuid=key_uuid), key_pb2.Key, timeout_s)

    def who_am_i(self, *, timeout_s: float | None = None) -> organization_pb2.WhoAmIResponse:

        return self._unary(
            "WhoAmI", lambda: organization_pb2.WhoAmIRequest(), organization_pb2.WhoAmIResponse, timeout_s
        )

    def create_organization(
        self,
        *,
        organization: organization_pb2.Organization | None = None,
        admin_name: str | None = None,
        timeout_s: float | None = None,
    ) -> organization_pb2.CreateOrganizationResponse:
        """Also makes its first admin, and a key for them.
        `admin_name`: `admin` by default."""
        return self._unary(
            "CreateOrganization",
            lambda: organization_pb2.CreateOrganizationRequest(organization=organization, admin_name=admin_name),
            organization_pb2.CreateOrganizationResponse,
            timeout_s,
        )

    def list_organizations(
        self, *, page_size: int | None = None, page_token: str | None = None, timeout_s: float | None = None
    ) -> organization_pb2.ListOrganizationsResponse:

        return self._unary(
            "ListOrganizations",
            lambda: organization_pb2.ListOrganizationsRequest(page_size=page_size, page_token=page_token),
            organization_pb2.ListOrganizationsResponse,
            timeout_s,
        )

    def iter_organizations(
        self, *, page_size: int | None = None, page_token: str | None = None, timeout_s: float | None = None
    ) -> Iterator[organization_pb2.Organization]:
        while True:
            page = self.list_organizations(page_size=page_size, page_token=page_token, timeout_s=timeout_s)
            yield from page.organizations
            if not (page_token := page.next_page_token):
                return

    def set_quotas(
        self,
        *,
        organization_uuid: str | None = None,
        quotas: organization_pb2.Quotas | None = None,
        timeout_s: float | None = None,
    ) -> organization_pb2.Organization:

        return self._unary(
            "SetQuotas",
            lambda: organization_pb2.SetQuotasRequest(organization_uuid=organization_uuid, quotas=quotas),
            organization_pb2.Organization,
            timeout_s,
        )

    def create_member(
        self, *, member: organization_pb2.Member | None = None, timeout_s: float | None = None
    ) -> organization_pb2.Member:

        return self._unary(
            "CreateMember",
            lambda: organization_pb2.CreateMemberRequest(member=member),
            organization_pb2.Member,
            timeout_s,
        )

    def list_members(
        self, *, page_size: int | None = None, page_token: str | None = None, timeout_s: float | None = None
    ) -> organization_pb2.ListMembersResponse:

        return self._unary(
            "ListMembers",
            lambda: organization_pb2.ListMembersRequest(page_size=page_size, page_token=page_token),
            organization_pb2.ListMembersResponse,
            timeout_s,
        )

    def iter_members(
        self, *, page_size: int | None = None, page_token: str | None = None, timeout_s: float | None = None
    ) -> Iterator[organization_pb2.Member]:
        while True:
            page = self.list_members(page_size=page_size, page_token=page_token, timeout_s=timeout_s)
            yield from page.members
            if not (page_token := page.next_page_token):
                return

    def update_member(
        self,
        *,
        member: organization_pb2.Member | None = None,
        update_mask: field_mask_pb2.FieldMask | None = None,
        timeout_s: float | None = None,
    ) -> organization_pb2.Member:
        """The last admin cannot be given another role."""
        return self._unary(
            "UpdateMember",
            lambda: organization_pb2.UpdateMemberRequest(member=member, update_mask=update_mask),
            organization_pb2.Member,
            timeout_s,
        )

    def delete_member(self, *, member_uuid: str | None = None, timeout_s: float | None = None) -> empty_pb2.Empty:
        """Revokes their keys. The last admin cannot be removed."""
        return self._unary(
            "DeleteMember",
            lambda: organization_pb2.DeleteMemberRequest(member_uuid=member_uuid),
            empty_pb2.Empty,
            timeout_s,
        )

    def set_grant(
        self,
        *,
        member_uuid: str | None = None,
        endpoint_uuid: str | None = None,
        permissions: Iterable[organization_pb2.Permission | str] | None = None,
        timeout_s: float | None = None,
    ) -> organization_pb2.Member:
        """Replaces what one member may do with one endpoint. No permission removes the grant."""
        return self._unary(
            "SetGrant",
            lambda: organization_pb2.SetGrantRequest(
                member_uuid=member_uuid, endpoint_uuid=endpoint_uuid, permissions=permissions
            ),
            organization_pb2.Member,
            timeout_s,
        )

    def start_run(self, *, arena_uuid: str | None = None, timeout_s: float | None = None) -> run_pb2.Run:
        """An interlay has at most one active run."""
        return self._unary("StartRun", lambda: run_pb2.StartRunRequest(arena_uuid=arena_uuid), run_pb2.Run, timeout_s)

    def get_run(self, *, run_uuid: str | None = None, timeout_s: float | None = None) -> run_pb2.Run:

        return self._unary("GetRun", lambda: run_pb2.GetRunRequest(run_uuid=run_uuid), run_pb2.Run, timeout_s)

    def list_runs(
        self,
        *,
        page_size: int | None = None,
        page_token: str | None = None,
        interlay_uuid: str | None = None,
        active_only: bool | None = None,
        timeout_s: float | None = None,
    ) -> run_pb2.ListRunsResponse:
        """The newest first."""
        return self._unary(
            "ListRuns",
            lambda: run_pb2.ListRunsRequest(
                page_size=page_size, page_token=page_token, interlay_uuid=interlay_uuid, active_only=active_only
            ),
            run_pb2.ListRunsResponse,
            timeout_s,
        )

    def iter_runs(
        self,
        *,
        page_size: int | None = None,
        page_token: str | None = None,
        interlay_uuid: str | None = None,
        active_only: bool | None = None,
        timeout_s: float | None = None,
    ) -> Iterator[run_pb2.Run]:
        while True:
            page = self.list_runs(
                page_size=page_size,
                page_token=page_token,
                interlay_uuid=interlay_uuid,
                active_only=active_only,
                timeout_s=timeout_s,
            )
            yield from page.runs
            if not (page_token := page.next_page_token):
                return

    def pause_run(self, *, run_uuid: str | None = None, timeout_s: float | None = None) -> run_pb2.Run:
        """Copies nothing until resumed. Each write meanwhile is a write gap for a contender that mirrors them."""
        return self._unary("PauseRun", lambda: run_pb2.PauseRunRequest(run_uuid=run_uuid), run_pb2.Run, timeout_s)

    def resume_run(self, *, run_uuid: str | None = None, timeout_s: float | None = None) -> run_pb2.Run:

        return self._unary("ResumeRun", lambda: run_pb2.ResumeRunRequest(run_uuid=run_uuid), run_pb2.Run, timeout_s)

    def stop_run(self, *, run_uuid: str | None = None, timeout_s: float | None = None) -> run_pb2.Run:
        """Ends it and changes nothing about production. Accepted comparisons get up to 30 seconds to finish."""
        return self._unary("StopRun", lambda: run_pb2.StopRunRequest(run_uuid=run_uuid), run_pb2.Run, timeout_s)

    def delete_run(self, *, run_uuid: str | None = None, timeout_s: float | None = None) -> empty_pb2.Empty:
        """Deletes a run that has ended, with its evidence."""
        return self._unary("DeleteRun", lambda: run_pb2.DeleteRunRequest(run_uuid=run_uuid), empty_pb2.Empty, timeout_s)

    def watch_run(
        self, *, run_uuid: str | None = None, interval_s: float | None = None, timeout_s: float | None = None
    ) -> Generator[run_pb2.WatchRunResponse, None, None]:
        """Sends the run at once, then at each interval and each change of state, and ends after it has ended.
        `interval_s`: 0.1 to 3600, and 1 by default."""
        return self._stream(
            "WatchRun",
            lambda: run_pb2.WatchRunRequest(run_uuid=run_uuid, interval_s=interval_s),
            run_pb2.WatchRunResponse,
            timeout_s,
        )

    def create_webhook(
        self, *, webhook: webhook_pb2.Webhook | None = None, timeout_s: float | None = None
    ) -> webhook_pb2.Webhook:

        return self._unary(
            "CreateWebhook", lambda: webhook_pb2.CreateWebhookRequest(webhook=webhook), webhook_pb2.Webhook, timeout_s
        )

    def list_webhooks(
        self, *, page_size: int | None = None, page_token: str | None = None, timeout_s: float | None = None
    ) -> webhook_pb2.ListWebhooksResponse:

        return self._unary(
            "ListWebhooks",
            lambda: webhook_pb2.ListWebhooksRequest(page_size=page_size, page_token=page_token),
            webhook_pb2.ListWebhooksResponse,
            timeout_s,
        )

    def iter_webhooks(
        self, *, page_size: int | None = None, page_token: str | None = None, timeout_s: float | None = None
    ) -> Iterator[webhook_pb2.Webhook]:
        while True:
            page = self.list_webhooks(page_size=page_size, page_token=page_token, timeout_s=timeout_s)
            yield from page.webhooks
            if not (page_token := page.next_page_token):
                return

    def delete_webhook(self, *, webhook_uuid: str | None = None, timeout_s: float | None = None) -> empty_pb2.Empty:

        return self._unary(
            "DeleteWebhook",
            lambda: webhook_pb2.DeleteWebhookRequest(webhook_uuid=webhook_uuid),
            empty_pb2.Empty,
            timeout_s,
        )
